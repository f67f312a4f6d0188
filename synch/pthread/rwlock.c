#include "lib/runtime/real.h"
#include "synch/classes.h"
#include "synch/lock.h"

DECLARE_REAL(pthread_rwlock_init);
DECLARE_REAL(pthread_rwlock_destroy);
DECLARE_REAL(pthread_rwlock_rdlock);
DECLARE_REAL(pthread_rwlock_tryrdlock);
DECLARE_REAL(pthread_rwlock_timedrdlock);
DECLARE_REAL(pthread_rwlock_clockrdlock);
WRAP_CLOCKED(pthread_rwlock_clockrdlock, "GLIBC_2.30", pthread_rwlock_t *);
DECLARE_REAL(pthread_rwlock_wrlock);
DECLARE_REAL(pthread_rwlock_trywrlock);
DECLARE_REAL(pthread_rwlock_timedwrlock);
DECLARE_REAL(pthread_rwlock_clockwrlock);
WRAP_CLOCKED(pthread_rwlock_clockwrlock, "GLIBC_2.30", pthread_rwlock_t *);
DECLARE_REAL(pthread_rwlock_unlock);

static int try_reading(void *lock)
{
	return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_writing(void *lock)
{
	return REAL(pthread_rwlock_trywrlock)(lock);
}

static int block_reading(void *lock, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(pthread_rwlock_clockrdlock)(lock, deadline->clock, deadline->time);
	if (deadline->time)
		return REAL(pthread_rwlock_timedrdlock)(lock, deadline->time);
	return REAL(pthread_rwlock_rdlock)(lock);
}

static int block_writing(void *lock, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(pthread_rwlock_clockwrlock)(lock, deadline->clock, deadline->time);
	if (deadline->time)
		return REAL(pthread_rwlock_timedwrlock)(lock, deadline->time);
	return REAL(pthread_rwlock_wrlock)(lock);
}

static bool keeps_readers_out(const void *lock)
{
	return rwlock_has_writer(lock);
}

static bool keeps_writers_out(const void *lock)
{
	return rwlock_has_writer(lock) || rwlock_has_readers(lock);
}

static const struct lock_calls reading = {block_reading, try_reading, keeps_readers_out,
					  LIBC_DIRECT_RWLOCKS};
static const struct lock_calls writing = {block_writing, try_writing, keeps_writers_out,
					  LIBC_DIRECT_RWLOCKS};

static int tried(int result, pthread_rwlock_t *lock, const struct caller *caller)
{
	return lock_tried(result, KIND_RWLOCK, lock, sizeof(*lock), caller);
}

ALWAYS_INLINE int take(pthread_rwlock_t *lock, struct lock_calls calls,
		       const struct deadline *deadline, const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self)
		return calls.block(lock, deadline);
	return lock_take(self, lock, class_of(self, KIND_RWLOCK, lock, sizeof(*lock), caller),
			 calls, deadline, caller);
}

ALWAYS_INLINE int taken_to_read(int result, pthread_rwlock_t *lock)
{
	if (result == 0)
		hold_mark_shared(lock);
	return result;
}

EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
	int result = REAL(pthread_rwlock_init)(lock, attributes);

	if (result == 0)
		class_initialize(KIND_RWLOCK, lock, sizeof(*lock), CALLER);
	return result;
}

EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
	class_destroy(KIND_RWLOCK, lock);
	return REAL(pthread_rwlock_destroy)(lock);
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return taken_to_read(take(lock, reading, NO_DEADLINE, CALLER), lock);
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return taken_to_read(take(lock, reading, DEADLINE(time), CALLER), lock);
}

int wrap_pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
				    const struct timespec *time)
{
	return taken_to_read(take(lock, reading, CLOCK_DEADLINE(clock, time), CALLER), lock);
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return taken_to_read(tried(try_reading(lock), lock, CALLER), lock);
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return take(lock, writing, NO_DEADLINE, CALLER);
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return take(lock, writing, DEADLINE(time), CALLER);
}

int wrap_pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
				    const struct timespec *time)
{
	return take(lock, writing, CLOCK_DEADLINE(clock, time), CALLER);
}

EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
	return tried(try_writing(lock), lock, CALLER);
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	held_release_unchecked(lock);
	return REAL(pthread_rwlock_unlock)(lock);
}
