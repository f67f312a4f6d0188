/* pthread_once is a lock that the first caller holds while it runs the function. */
#include "synch/pthread/once.h"

#include "lib/runtime/real.h"
#include "synch/lock.h"

/* glibc's flag in the control word. */
#define ONCE_DONE 2

struct once_call {
	struct wait wait;
	void (*initialize)(void);
	bool ran;
};

DECLARE_REAL(pthread_once);

/* The function takes no argument. */
static __thread struct once_call *pending_call;

static void run_initializer(void)
{
	struct once_call *call = pending_call;
	struct wait *wait = &call->wait;

	call->ran = true;
	wait_finish(wait, false);
	held_acquire(wait->self, wait->object, wait->object_class, wait->site);
	call->initialize();
	held_release(current_thread, wait->object);
}

int once_run(pthread_once_t *control, void (*initialize)(void), const struct caller *caller)
{
	struct thread *self = likely(LOAD(*control) & ONCE_DONE) ? NULL : thread_self();

	/* The library's own unwinder comes through here too. */
	if (!self || self->in_library)
		return REAL(pthread_once)(control, initialize);

	uint32_t object_class = class_of(self, KIND_ONCE, control, sizeof(*control), caller);
	struct once_call call = {.initialize = initialize};

	/* An earlier attempt may have been left by an exception. */
	held_release(self, control);
	pending_call = &call;
	wait_begin(&call.wait, self, control, object_class, caller, 0);

	int result = REAL(pthread_once)(control, run_initializer);

	if (!call.ran) {
		count_use(self, object_class, caller->pc);
		wait_end(&call.wait, false);
	}
	return result;
}

EXPORT int pthread_once(pthread_once_t *control, void (*initialize)(void))
{
	return once_run(control, initialize, CALLER);
}
