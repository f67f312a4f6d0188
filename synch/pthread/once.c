/* pthread_once is a lock that the first caller holds while it runs the function. */
#include "synch/pthread/once.h"

#include "lib/runtime/real.h"
#include "synch/lock.h"

#include <unwind.h>

struct once_call {
	struct wait wait;
	void (*initialize)(void);
	bool ran;
	struct once_call *outer; /* whose function made this call */
};

DECLARE_REAL(pthread_once);

/* The function takes no argument. */
static __thread struct once_call *pending_call;

/* The innermost call whose function is running. */
static __thread struct once_call *running_call;

static void leave_initializer(struct once_call *call)
{
	running_call = call->outer;
	held_release(call->wait.object);
}

/*
 * The personality routine of run_initializer(), which an exception or a cancellation calls as it
 * passes. Unlike a cleanup attribute, it does not tie the library to the program's own unwinder.
 */
__attribute__((used)) _Unwind_Reason_Code once_unwound(int version, _Unwind_Action actions);

_Unwind_Reason_Code once_unwound(int version, _Unwind_Action actions)
{
	(void)version;
	if ((actions & _UA_CLEANUP_PHASE) && running_call)
		leave_initializer(running_call);
	return _URC_CONTINUE_UNWIND;
}

static void run_initializer(void)
{
	struct once_call *call = pending_call;
	struct wait *wait = &call->wait;

	/* 0x1b: the address is encoded as a 32-bit offset. */
	__asm__(".hidden once_unwound\n.cfi_personality 0x1b, once_unwound");
	call->ran = true;
	wait_finish(wait, false);
	held_acquire(wait->self, wait->object, wait->object_class, wait->site);
	call->outer = running_call;
	running_call = call;
	call->initialize();
	leave_initializer(call);
}

static NOINLINE int run_or_wait(struct thread *self, pthread_once_t *control,
				void (*initialize)(void), const struct caller *caller)
{
	uint32_t object_class = class_of(self, KIND_ONCE, control, sizeof(*control), caller);
	struct once_call call = {.initialize = initialize};

	pending_call = &call;
	wait_begin(&call.wait, self, control, object_class, caller, 0);

	int result = REAL(pthread_once)(control, run_initializer);

	if (!call.ran) {
		count_use(self, object_class, caller->pc);
		wait_end(&call.wait, false);
	}
	return result;
}

int once_run(pthread_once_t *control, void (*initialize)(void), const struct caller *caller)
{
	struct thread *self = likely(once_is_done(control)) ? NULL : thread_self();

	/*
	 * The library's own unwinder comes through here too. Another tool must see the program's
	 * own function, and may keep other flags in the word.
	 */
	if (!self || self->in_library || !libc_has(LIBC_DIRECT_ONCE | LIBC_KNOWN_LAYOUT))
		return REAL(pthread_once)(control, initialize);
	return run_or_wait(self, control, initialize, caller);
}

EXPORT int pthread_once(pthread_once_t *control, void (*initialize)(void))
{
	return once_run(control, initialize, CALLER);
}
