/*
 * libgomp's tasks. It copies, aligns and writes into a task's data in ways that leave no room for a
 * header. So only the function is replaced: thunk number i calls run_task() for bodies[i].
 */
#include "lib/runtime/region.h"
#include "synch/openmp/entry.h"
#include "synch/openmp/ompt.h"
#include "synch/openmp/task.h"

#define THUNK_BITS 12
#define THUNK_COUNT (1 << THUNK_BITS)
#define THUNK_BYTES 16
#define THUNK_PROBES 64

/* libgomp's flags. */
#define TASK_DEPENDS (1U << 3)
#define TASKLOOP_NO_GROUP (1U << 11)

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

#if defined(__x86_64__)
#define THUNK_INSTRUCTIONS "endbr64\nmovl $.Lthunk_number, %esi\njmp run_task\n"
#else
#define THUNK_INSTRUCTIONS "hint 34\nmov w1, .Lthunk_number\nb run_task\n"
#endif

extern const char task_thunks[] __attribute__((visibility("hidden")));
__attribute__((used, visibility("hidden"))) void run_task(void *data, unsigned number);

/* clang-format off */
__asm__(".pushsection .text\n"
	".balign " TEXT_OF(THUNK_BYTES) "\n"
	".type task_thunks, %function\n"
	"task_thunks:\n"
	".cfi_startproc\n"
	".set .Lthunk_number, 0\n"
	".rept " TEXT_OF(THUNK_COUNT) "\n"
	THUNK_INSTRUCTIONS
	".balign " TEXT_OF(THUNK_BYTES) "\n"
	".set .Lthunk_number, .Lthunk_number + 1\n"
	".endr\n"
	".cfi_endproc\n"
	".size task_thunks, . - task_thunks\n"
	".popsection");
/* clang-format on */

/* Relaxed throughout: an entry never changes, and the runtime orders a task after its creation. */
static uint64_t bodies[THUNK_COUNT];

void run_task(void *data, unsigned number)
{
	struct openmp_thread *thread = openmp_self();
	uint64_t body = LOAD(bodies[number]);
	uint64_t outer_body = running_body;
	struct task task = thread ? task_begin(thread, body, CALLER_SP) : (struct task){0};

	running_body = body;
	((body_function *)body)(data);
	running_body = outer_body;
	task_end(thread, task);
}

ALWAYS_INLINE uint64_t first_number(body_function *body)
{
	return hash_step(0, (uint64_t)body) >> (64 - THUNK_BITS);
}

ALWAYS_INLINE body_function *thunk_at(uint64_t number)
{
	return (body_function *)(task_thunks + number * THUNK_BYTES);
}

static body_function *thunk_for(body_function *body)
{
	uint64_t first = first_number(body);

	for (unsigned step = 0; step < THUNK_PROBES; step++) {
		uint64_t number = (first + step) % THUNK_COUNT;
		uint64_t seen = LOAD(bodies[number]);

		if (unlikely(!seen) &&
		    __atomic_compare_exchange_n(&bodies[number], &seen, (uint64_t)body, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			seen = (uint64_t)body;
		if (likely(seen == (uint64_t)body))
			return thunk_at(number);
	}
	region_count_loss(LOSS_BODIES);
	return body;
}

/* Returns the function to hand to the runtime. */
ALWAYS_INLINE body_function *creation_begin(struct waiting_call *call,
					    const struct provided_function *function,
					    body_function *body, bool waits,
					    const struct caller *caller)
{
	call->provider = provider_of(function, (uint64_t)body);
	call->thread = NULL;
	if (unlikely(call->provider & PROVIDED_BY_LLVM)) {
		ompt_next.task_body = (uint64_t)body;
		return body;
	}

	struct openmp_thread *thread = openmp_self();

	if (!thread)
		return body;
	if (waits) {
		call->thread = thread;
		team_wait_begin(thread, &call->wait, KIND_OMP_TASKWAIT, openmp_site(caller->pc),
				caller);
	}
	return thunk_for(body);
}

/*
 * Older compilers pass fewer arguments, and `flags` tells the runtime which. So the call must not
 * become a jump, which would write the others back into the caller's frame.
 */
GOMP_WRAPPER("GOMP_2.0", void, GOMP_task,
	     (body_function * body, void *data, void *copy, long bytes, long alignment,
	      bool deferred, unsigned flags, void **depend, int priority, void *detach))
{
	uint64_t provider = LOAD(provided_GOMP_task.global);
	uint64_t number = first_number(body);

	if (likely(provider && !(provider & PROVIDED_BY_LLVM) && !(flags & TASK_DEPENDS) &&
		   LOAD(bodies[number]) == (uint64_t)body)) {
		AS_FUNCTION(GOMP_task, provider)
		(thunk_at(number), data, copy, bytes, alignment, deferred, flags, depend, priority,
		 detach);
		SIGNAL_FENCE();
		return;
	}

	WAITING_CALL;

	body = creation_begin(&call, &provided_GOMP_task, body, !deferred && flags & TASK_DEPENDS,
			      CALLER);
	AS_FUNCTION(GOMP_task, call.provider)
	(body, data, copy, bytes, alignment, deferred, flags, depend, priority, detach);
}

#define TASKLOOP(name)                                                                             \
	GOMP_WRAPPER("GOMP_4.5", void, name,                                                       \
		     (body_function * body, void *data, void *copy, long bytes, long alignment,    \
		      unsigned flags, unsigned long count, int priority, long start, long end,     \
		      long step))                                                                  \
	{                                                                                          \
		WAITING_CALL;                                                                      \
                                                                                                   \
		body = creation_begin(&call, &provided_##name, body, !(flags & TASKLOOP_NO_GROUP), \
				      CALLER);                                                     \
		AS_FUNCTION(name, call.provider)                                                   \
		(body, data, copy, bytes, alignment, flags, count, priority, start, end, step);    \
	}

TASKLOOP(GOMP_taskloop)
TASKLOOP(GOMP_taskloop_ull)
