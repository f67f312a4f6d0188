#include "synch/pthread/threads.h"

#include "lib/runtime/backtrace.h"
#include "lib/runtime/capture.h"
#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"

#include <sys/prctl.h>

/* The library's TLS and frames take under half of this, which a small stack is given on top. */
#define REPAID_STACK_BYTES (8U << 10)
#define SMALL_STACK_BYTES (128U << 10)

DECLARE_REAL(pthread_create);
DECLARE_REAL(pthread_join);
DECLARE_REAL(pthread_timedjoin_np);
DECLARE_REAL(pthread_clockjoin_np);
WRAP_CLOCKED(pthread_clockjoin_np, "GLIBC_2.31", pthread_t, void **);

__thread const struct caller *team_creator;

static void *run_thread(void *record)
{
	struct thread *self = record;

	thread_begin(self);

	void *result = self->start(self->argument);

	thread_note_return(self);
	return result;
}

static size_t stack_bytes_of(const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	size_t bytes = 0;

	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &bytes);
	pthread_attr_destroy(&defaults);
	return bytes;
}

static int create_with_more_stack(pthread_t *handle, const pthread_attr_t *attributes,
				  struct thread *child)
{
	pthread_attr_t larger;
	int error = 0;

	if (attributes)
		larger = glibc_borrow_attributes(attributes);
	else
		error = pthread_getattr_default_np(&larger);
	if (error)
		return error;
	child->stack_bytes += whole_pages(REPAID_STACK_BYTES);
	pthread_attr_setstacksize(&larger, child->stack_bytes);
	error = REAL(pthread_create)(handle, &larger, run_thread, child);
	if (!attributes)
		pthread_attr_destroy(&larger);
	return error;
}

static int create(pthread_t *handle, const pthread_attr_t *attributes, struct thread *child)
{
	child->stack_bytes = stack_bytes_of(attributes);
	if (child->stack_bytes > SMALL_STACK_BYTES ||
	    (attributes && glibc_has_given_stack(attributes)))
		return REAL(pthread_create)(handle, attributes, run_thread, child);
	return create_with_more_stack(handle, attributes, child);
}

int threads_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
		   void *argument, const struct caller *caller)
{
	process_start();
	capture_note_pthread_create();

	struct thread *self = thread_self();
	struct thread *child = thread_reserve();

	if (!child)
		return REAL(pthread_create)(handle, attributes, start, argument);
	child->start = start;
	child->argument = argument;
	child->creator_tid = self ? self->tid : 0;
	if (self)
		child->origin = origin_of_thread(self, team_creator ? team_creator : caller,
						 (uint64_t)start, team_creator != NULL);
	raw_syscall(SYS_prctl, PR_GET_NAME, child->inherited_comm);

	int result = create(handle, attributes, child);

	if (result != 0)
		thread_release(child);
	capture_reclaim_signal();
	return result;
}

static int block(pthread_t handle, void **result, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(pthread_clockjoin_np)(handle, result, deadline->clock, deadline->time);
	if (deadline->time)
		return REAL(pthread_timedjoin_np)(handle, result, deadline->time);
	return REAL(pthread_join)(handle, result);
}

int threads_join(pthread_t handle, void **result, const struct deadline *deadline,
		 const struct caller *caller)
{
	struct thread *self = thread_self();
	struct wait wait;

	if (!self || wait_is_internal(caller))
		return block(handle, result, deadline);

	uint32_t object_class = class_of_site(self, KIND_JOIN, caller, CLASS_STACK_DEPTH);

	count_use(self, object_class, caller->pc);
	wait_begin(&wait, self, (void *)handle, object_class, caller, WAIT_CANCELLABLE);

	int error = block(handle, result, deadline);

	wait_finish(&wait, error == ETIMEDOUT);
	wait_count(self, NULL, object_class, caller->pc, wait.end_ns - wait.begin_ns);
	return error;
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
			  void *(*start)(void *), void *argument)
{
	return threads_create(handle, attributes, start, argument, CALLER);
}

EXPORT int pthread_join(pthread_t handle, void **result)
{
	return threads_join(handle, result, NO_DEADLINE, CALLER);
}

EXPORT int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *time)
{
	return threads_join(handle, result, DEADLINE(time), CALLER);
}

int wrap_pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
			      const struct timespec *time)
{
	return threads_join(handle, result, CLOCK_DEADLINE(clock, time), CALLER);
}
