#include "lib/runtime/real.h"
#include "synch/lock.h"

DECLARE_REAL(pthread_spin_init);
DECLARE_REAL(pthread_spin_destroy);
DECLARE_REAL(pthread_spin_lock);
DECLARE_REAL(pthread_spin_trylock);
DECLARE_REAL(pthread_spin_unlock);

static int try_first(void *lock)
{
	return REAL(pthread_spin_trylock)(lock);
}

static int spin(void *lock, const struct deadline *none)
{
	(void)none;
	return REAL(pthread_spin_lock)(lock);
}

static bool seems_taken(const void *lock)
{
	return spinlock_is_taken(lock);
}

EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
	class_initialize(KIND_SPINLOCK, lock, sizeof(*lock), CALLER);
	return REAL(pthread_spin_init)(lock, shared);
}

EXPORT int pthread_spin_destroy(pthread_spinlock_t *lock)
{
	class_destroy(KIND_SPINLOCK, lock);
	return REAL(pthread_spin_destroy)(lock);
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
	struct thread *self = thread_self();
	const struct caller *caller = CALLER;

	if (!self)
		return REAL(pthread_spin_lock)(lock);
	return lock_take(self, (void *)lock,
			 class_of(self, KIND_SPINLOCK, lock, sizeof(*lock), caller),
			 (struct lock_calls){spin, try_first, seems_taken, LIBC_DIRECT_SPINLOCKS},
			 NO_DEADLINE, caller);
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
	return lock_tried(REAL(pthread_spin_trylock)(lock), KIND_SPINLOCK, lock, sizeof(*lock),
			  CALLER);
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
	held_release_unchecked(lock);
	return REAL(pthread_spin_unlock)(lock);
}
