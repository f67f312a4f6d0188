#include "lib/runtime/real.h"
#include "synch/lock.h"
#include "synch/notes.h"

#include <semaphore.h>

DECLARE_REAL(sem_init);
DECLARE_REAL(sem_destroy);
DECLARE_REAL(sem_wait);
DECLARE_REAL(sem_trywait);
DECLARE_REAL(sem_timedwait);
DECLARE_REAL(sem_clockwait);
WRAP_CLOCKED(sem_clockwait, "GLIBC_2.30", sem_t *);
DECLARE_REAL(sem_post);

static int block(sem_t *semaphore, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(sem_clockwait)(semaphore, deadline->clock, deadline->time);
	if (deadline->time)
		return REAL(sem_timedwait)(semaphore, deadline->time);
	return REAL(sem_wait)(semaphore);
}

static bool take_if_free(sem_t *semaphore, const struct deadline *deadline)
{
	KEEP_ERRNO;

	/* These two act on a pending cancellation even when they need not wait. */
	if (!deadline->has_clock)
		pthread_testcancel();
	return REAL(sem_trywait)(semaphore) == 0;
}

static int take(sem_t *semaphore, const struct deadline *deadline, const struct caller *caller)
{
	struct thread *self = thread_self();
	int result = 0;

	if (!self || !deadline_is_valid(deadline))
		return block(semaphore, deadline);

	uint32_t object_class =
		class_of(self, KIND_SEMAPHORE, semaphore, sizeof(*semaphore), caller);
	bool may_try = libc_has(LIBC_DIRECT_SEMAPHORES);

	if (!may_try || !take_if_free(semaphore, deadline)) {
		struct wait wait;

		wait_begin(&wait, self, semaphore, object_class, caller,
			   WAIT_FOR_SIGNAL | WAIT_CANCELLABLE);
		result = block(semaphore, deadline);
		wait_end_untried(&wait, may_try, result != 0 && errno == ETIMEDOUT);
	}
	if (result == 0)
		count_use(self, object_class, caller->pc);
	return result;
}

EXPORT int sem_init(sem_t *semaphore, int shared, unsigned value)
{
	class_initialize(KIND_SEMAPHORE, semaphore, sizeof(*semaphore), CALLER);
	return REAL(sem_init)(semaphore, shared, value);
}

EXPORT int sem_destroy(sem_t *semaphore)
{
	class_destroy(KIND_SEMAPHORE, semaphore);
	return REAL(sem_destroy)(semaphore);
}

EXPORT int sem_wait(sem_t *semaphore)
{
	return take(semaphore, NO_DEADLINE, CALLER);
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
	return take(semaphore, DEADLINE(time), CALLER);
}

int wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
	return take(semaphore, CLOCK_DEADLINE(clock, time), CALLER);
}

EXPORT int sem_trywait(sem_t *semaphore)
{
	struct thread *self = thread_self();
	uint32_t object_class =
		self ? class_of(self, KIND_SEMAPHORE, semaphore, sizeof(*semaphore), CALLER) : 0;
	int result = REAL(sem_trywait)(semaphore);

	if (self && result == 0)
		count_use(self, object_class, CALL_SITE);
	return result;
}

EXPORT int sem_post(sem_t *semaphore)
{
	note_leave(semaphore);
	return REAL(sem_post)(semaphore);
}
