/* syscall(), through which C++, Rust and oneTBB wait on futexes, and a few programs fork. */
#include "lib/runtime/forward.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "lib/runtime/system_calls.h"
#include "synch/lock.h"
#include "synch/notes.h"

#include <linux/futex.h>
#include <sched.h>
#include <unistd.h>

/* Newer than some headers. */
#define FUTEX_LOCK_PI_MONOTONIC 13

DECLARE_REAL(syscall);
DEFINE_FORWARDER(syscall, choose_system_call);

/* A futex has no beginning or end, and one word may serve many objects: the caller names it. */
static uint32_t futex_class(struct thread *self, const void *word, const struct caller *caller)
{
	uint32_t object_class = class_recall(KIND_FUTEX, word);

	if (object_class)
		return object_class;
	object_class = class_claim_name(self, KIND_FUTEX, word);
	if (!object_class)
		return class_of_site(self, KIND_FUTEX, caller, CLASS_STACK_DEPTH);
	class_assign(KIND_FUTEX, word, object_class);
	return object_class;
}

static long wait_on_futex(long number, void *word, long operation, long value, long time,
			  long other_word, long mask)
{
	struct thread *self = local.thread;
	const struct caller *caller = CALLER;
	uint32_t object_class = futex_class(self, word, caller);
	struct wait wait;

	count_use(self, object_class, caller->pc);
	wait_begin(&wait, self, word, object_class, caller, WAIT_FOR_SIGNAL | WAIT_CANCELLABLE);

	long result = REAL(syscall)(number, word, operation, value, time, other_word, mask);
	int error = result < 0 ? errno : 0;

	if (error && error != ETIMEDOUT && error != EINTR)
		wait_finish(&wait, false);
	else
		wait_end(&wait, error == ETIMEDOUT);
	return result;
}

/* Tells the waiters if this call wakes them. */
static bool futex_call_waits(const uint64_t *arguments)
{
	switch ((int)arguments[2] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI_MONOTONIC:
		return true;
	default:
		note_leave((void *)arguments[1]);
		return false;
	}
}

/* With no handlers run, the child would go on writing to its parent's slot. */
static long fork_process(long number, long first, long second, long third, long fourth, long fifth)
{
	fork_prepare();

	long pid = REAL(syscall)(number, first, second, third, fourth, fifth);

	if (pid == 0)
		fork_finish_child();
	else
		fork_finish_parent();
	return pid;
}

/* A child with a stack of its own could not return through a wrapper. */
static bool forks(const uint64_t *arguments)
{
	/* The start of the kernel's struct clone_args. */
	const struct {
		uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
	} *request = (const void *)arguments[1];

	switch ((int)arguments[0]) {
#ifdef SYS_fork
	case SYS_fork:
		return true;
#endif
	case SYS_clone:
		return !(arguments[1] & CLONE_VM) && !arguments[2];
	case SYS_clone3:
		/* Programs ask whether the kernel has this call by passing it nothing. */
		return request && arguments[2] >= sizeof(*request) &&
		       !(request->flags & CLONE_VM) && !request->stack;
	default:
		return false;
	}
}

void *choose_system_call(const uint64_t *arguments, const struct caller *caller)
{
	if ((int)arguments[0] == SYS_futex) {
		if (futex_call_waits(arguments) && !wait_is_internal(caller) && thread_self() &&
		    !local.thread->in_outer_wait)
			return wait_on_futex;
	} else if (forks(arguments)) {
		return fork_process;
	} else if (system_call_concerns_library((int)arguments[0])) {
		return system_call_make;
	}
	return REAL(syscall);
}
