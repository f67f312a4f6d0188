#include "synch/lock.h"

NOINLINE int lock_wait(struct thread *self, void *lock, uint32_t object_class, lock_function *block,
		       const struct deadline *deadline, const struct caller *caller)
{
	struct wait wait;

	wait_begin(&wait, self, lock, object_class, caller, 0);

	int result = block(lock, deadline);

	if (lock_was_taken(result))
		held_acquire(self, lock, object_class, caller->pc);
	wait_end(&wait, result == ETIMEDOUT);
	if (lock_was_taken(result))
		hold_restart(lock);
	return result;
}

NOINLINE int lock_untried(struct thread *self, void *lock, uint32_t object_class, bool seemed_taken,
			  lock_function *block, const struct deadline *deadline,
			  const struct caller *caller)
{
	struct wait wait;

	wait_begin(&wait, self, lock, object_class, caller, 0);

	int result = block(lock, deadline);

	if (lock_was_taken(result))
		held_acquire(self, lock, object_class, caller->pc);
	wait_end_untried(&wait, seemed_taken, result == ETIMEDOUT);
	if (lock_was_taken(result))
		hold_restart(lock);
	return result;
}
