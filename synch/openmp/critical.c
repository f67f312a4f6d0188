/* Critical sections and the lock behind `atomic`, in both runtimes. They have no try form. */
#include "synch/lock.h"
#include "synch/openmp/entry.h"

#include <string.h>

struct section {
	const void *lock; /* tells it from others */
	enum object_kind kind;
	const char *name; /* NULL if `lock` is a variable that has it */
};

/* The end is often reached by a jump, which hides whose copy of the runtime it is for. */
struct unnamed_section {
	const void *lock;
	uint64_t site;
};

struct entrance {
	bool was_refused; /* by a try, so that even the briefest wait is one */
	struct openmp_thread *thread;
	const void *lock;
	struct team_wait wait;
};

static __thread struct unnamed_section open_critical;
static __thread struct unnamed_section open_atomic;

/*
 * If the runtime's function `start` is no more than "change this word from 0 to 1, and return if
 * that worked", then doing the same is its try form. Otherwise NULL, and every call is timed.
 */
static int *lock_word(const uint8_t *start, void *argument)
{
#if defined(__x86_64__)
	static const uint8_t end_branch[] = {0xf3, 0x0f, 0x1e, 0xfa};
	/* xor %eax,%eax; mov $1,%edx; lock cmpxchg %edx,... */
	static const uint8_t exchange[] = {0x31, 0xc0, 0xba, 1, 0, 0, 0, 0xf0, 0x0f, 0xb1};
	/* jne 1f; ret; 1: */
	static const uint8_t return_if_done[] = {0x75, 0x01, 0xc3};
	const uint8_t at_argument = 0x17;
	const uint8_t at_offset = 0x15;
	const uint8_t *code = start + (memcmp(start, end_branch, sizeof(end_branch)) ? 0 : 4);
	int32_t offset;

	if (memcmp(code, exchange, sizeof(exchange)) != 0)
		return NULL;
	code += sizeof(exchange) + 1;
	if (code[-1] == at_argument && !memcmp(code, return_if_done, sizeof(return_if_done)))
		return argument;
	memcpy(&offset, code, sizeof(offset));
	code += sizeof(offset);
	if (code[-5] == at_offset && !memcmp(code, return_if_done, sizeof(return_if_done)))
		return (int *)(code + offset);
#else
	(void)start;
	(void)argument;
#endif
	return NULL;
}

static COLD uint32_t create_class(const struct section *section, uint64_t site)
{
	struct class_entry entry = {.kind = section->kind, .stack = {site}};

	if (section->name) {
		text_copy(entry.name, sizeof(entry.name), section->name);
	} else {
		entry.variable = (uint64_t)section->lock;
		entry.object_bytes = sizeof(void *);
	}

	uint32_t id = class_intern(&entry);

	class_assign(section->kind, section->lock, id);
	return id;
}

/* True if that took the lock. If not, the runtime's function must, followed by enter_finish(). */
ALWAYS_INLINE bool enter_begin(struct entrance *entrance, const struct section *section, int *word,
			       uint64_t site, const struct caller *caller)
{
	struct openmp_thread *thread = openmp_self_unless_inside(caller);
	int unlocked = 0;

	entrance->thread = thread;
	if (!thread)
		return false;

	struct thread *self = thread->self;
	uint32_t object_class = class_recall(section->kind, section->lock);

	if (unlikely(!object_class))
		object_class = create_class(section, site);
	/* Acquire: pairs with the release in the runtime's end function. */
	if (word && __atomic_compare_exchange_n(word, &unlocked, 1, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED)) {
		held_acquire(self, section->lock, object_class, site);
		return true;
	}
	stack_repair(self, caller->sp);
	entrance->lock = section->lock;
	entrance->was_refused = word;
	entrance->wait.group = WAITS_FOR_LOCKS;
	team_wait_show(thread, &entrance->wait, caller,
		       (struct transition){
			       .time_ns = now_ns(),
			       .address = (uint64_t)section->lock,
			       .site = site,
			       .team = self->current->team,
			       .object_class = object_class,
			       .flags = self->current->flags & TRANSITION_IN_TASK,
		       });
	return false;
}

static void enter_finish(struct entrance *entrance)
{
	if (!entrance->thread)
		return;
	held_acquire(entrance->thread->self, entrance->lock, entrance->wait.object_class,
		     entrance->wait.site);
	team_wait_end_from(entrance->thread, &entrance->wait,
			   entrance->was_refused ? 0 : SHORTEST_WAIT_NS);
	hold_restart(entrance->lock);
}

/* The runtime keeps these locks to itself, so its start function stands for each. */
ALWAYS_INLINE void enter_unnamed(struct unnamed_section *open,
				 const struct provided_function *function, enum object_kind kind,
				 const char *name, const struct caller *caller)
{
	uint64_t site = openmp_site(caller->pc);
	void (*start)(void) = PROVIDED_ADDRESS(provider_of(function, site));
	struct entrance entrance;

	if (!enter_begin(&entrance, &(struct section){start, kind, name},
			 lock_word((const uint8_t *)start, NULL), site, caller)) {
		start();
		enter_finish(&entrance);
	}
	*open = (struct unnamed_section){start, site};
}

ALWAYS_INLINE void leave_unnamed(struct unnamed_section *open,
				 const struct provided_function *function, uint64_t return_address)
{
	uint64_t site = open->site ? open->site : openmp_site(return_address);
	void (*end)(void) = PROVIDED_ADDRESS(provider_of(function, site));

	held_release(open->lock);
	open->site = 0;
	end();
}

GOMP_WRAPPER("GOMP_1.0", void, GOMP_critical_start, (void))
{
	enter_unnamed(&open_critical, &provided_GOMP_critical_start, KIND_OMP_CRITICAL,
		      "omp critical", CALLER);
}

GOMP_WRAPPER("GOMP_1.0", void, GOMP_critical_end, (void))
{
	leave_unnamed(&open_critical, &provided_GOMP_critical_end, CALL_SITE);
}

GOMP_WRAPPER("GOMP_1.0", void, GOMP_atomic_start, (void))
{
	enter_unnamed(&open_atomic, &provided_GOMP_atomic_start, KIND_OMP_ATOMIC, "omp atomic",
		      CALLER);
}

GOMP_WRAPPER("GOMP_1.0", void, GOMP_atomic_end, (void))
{
	leave_unnamed(&open_atomic, &provided_GOMP_atomic_end, CALL_SITE);
}

#define NAMED_SECTION(variable) (&(struct section){variable, KIND_OMP_CRITICAL, NULL})

/* The variable lies in the module that has the section, so it finds the right runtime. */
GOMP_WRAPPER("GOMP_1.0", void, GOMP_critical_name_start, (void *variable))
{
	void (*start)(void *) = PROVIDED_ADDRESS(PROVIDER(GOMP_critical_name_start, variable));
	struct entrance entrance;

	if (enter_begin(&entrance, NAMED_SECTION(variable),
			lock_word((const uint8_t *)start, variable), openmp_site(CALL_SITE),
			CALLER))
		return;
	start(variable);
	enter_finish(&entrance);
}

GOMP_WRAPPER("GOMP_1.0", void, GOMP_critical_name_end, (void *variable))
{
	held_release(variable);
	AS_FUNCTION(GOMP_critical_name_end, PROVIDER(GOMP_critical_name_end, variable))(variable);
}

/* OMPT reports these too, but not the variable that has their name. */
LLVM_WRAPPER(void, __kmpc_critical, (void *source, int thread, void *variable))
{
	struct entrance entrance;

	enter_begin(&entrance, NAMED_SECTION(variable), NULL, CALL_SITE, CALLER);
	AS_FUNCTION(__kmpc_critical, PROVIDER(__kmpc_critical, source))(source, thread, variable);
	enter_finish(&entrance);
}

LLVM_WRAPPER(void, __kmpc_critical_with_hint,
	     (void *source, int thread, void *variable, uintptr_t hint))
{
	struct entrance entrance;

	enter_begin(&entrance, NAMED_SECTION(variable), NULL, CALL_SITE, CALLER);
	AS_FUNCTION(__kmpc_critical_with_hint, PROVIDER(__kmpc_critical_with_hint, source))
	(source, thread, variable, hint);
	enter_finish(&entrance);
}

LLVM_WRAPPER(void, __kmpc_end_critical, (void *source, int thread, void *variable))
{
	held_release(variable);
	AS_FUNCTION(__kmpc_end_critical, PROVIDER(__kmpc_end_critical, source))
	(source, thread, variable);
}
