#include "lib/runtime/catalog.h"
#include "lib/runtime/real.h"
#include "synch/classes.h"
#include "synch/lock.h"

DECLARE_REAL(pthread_rwlock_init);
DECLARE_REAL(pthread_rwlock_destroy);
DECLARE_REAL(pthread_rwlock_rdlock);
DECLARE_REAL(pthread_rwlock_tryrdlock);
DECLARE_REAL(pthread_rwlock_timedrdlock);
DECLARE_REAL(pthread_rwlock_clockrdlock);
DECLARE_REAL(pthread_rwlock_wrlock);
DECLARE_REAL(pthread_rwlock_trywrlock);
DECLARE_REAL(pthread_rwlock_timedwrlock);
DECLARE_REAL(pthread_rwlock_clockwrlock);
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

static const struct lock_calls reading = {try_reading, block_reading};
static const struct lock_calls writing = {try_writing, block_writing};

/*
 * A lock made by assignment, as std::shared_mutex is, would inherit the class of the last one at
 * its address. Making one clears this word, which glibc does not use.
 */
#define SEEN_MARK(lock) (lock)->__data.__pad2
#define SEEN 0x71707266

static void forget_predecessor(pthread_rwlock_t *lock)
{
	if (likely(LOAD(SEEN_MARK(lock)) == SEEN))
		return;

	uint32_t id = class_recall(KIND_RWLOCK, lock);

	/* A name may have been given to the new lock, before this first use. */
	if (id && (id >= CATALOG_ENTRIES || !catalog_entry(id)->object_class.name[0]))
		class_assign(KIND_RWLOCK, lock, 0);
	STORE(SEEN_MARK(lock), SEEN);
}

static int tried(int result, pthread_rwlock_t *lock, const struct caller *caller)
{
	if (result == 0 && thread_self())
		forget_predecessor(lock);
	return lock_tried(result, KIND_RWLOCK, lock, sizeof(*lock), caller);
}

static int take(pthread_rwlock_t *lock, struct lock_calls calls, const struct deadline *deadline,
		const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self)
		return calls.lock(lock, deadline);
	forget_predecessor(lock);
	return lock_take(self, lock, class_of(self, KIND_RWLOCK, lock, sizeof(*lock), caller),
			 calls, deadline, caller);
}

EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
	int result = REAL(pthread_rwlock_init)(lock, attributes);

	if (result == 0 && thread_self()) {
		class_initialize(KIND_RWLOCK, lock, sizeof(*lock), CALLER);
		STORE(SEEN_MARK(lock), SEEN);
	}
	return result;
}

EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
	class_assign(KIND_RWLOCK, lock, 0);
	return REAL(pthread_rwlock_destroy)(lock);
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	return take(lock, reading, NO_DEADLINE, CALLER);
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return take(lock, reading, DEADLINE(time), CALLER);
}

EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
				      const struct timespec *time)
{
	return take(lock, reading, CLOCK_DEADLINE(clock, time), CALLER);
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
	return tried(try_reading(lock), lock, CALLER);
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	return take(lock, writing, NO_DEADLINE, CALLER);
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time)
{
	return take(lock, writing, DEADLINE(time), CALLER);
}

EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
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
