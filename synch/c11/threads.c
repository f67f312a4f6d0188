/*
 * C11's <threads.h>. glibc builds it on its pthread types, and calls past the pthread wrappers. So
 * another tool that wraps either family must see the C11 call and no other.
 */
#include "synch/pthread/threads.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "synch/notes.h"
#include "synch/pthread/condition.h"
#include "synch/pthread/mutex.h"
#include "synch/pthread/once.h"

#include <threads.h>

DECLARE_REAL(thrd_create);
DECLARE_REAL(thrd_join);
DECLARE_REAL(call_once);
DECLARE_REAL(mtx_init);
DECLARE_REAL(mtx_destroy);
DECLARE_REAL(mtx_lock);
DECLARE_REAL(mtx_timedlock);
DECLARE_REAL(mtx_trylock);
DECLARE_REAL(mtx_unlock);
DECLARE_REAL(cnd_init);
DECLARE_REAL(cnd_destroy);
DECLARE_REAL(cnd_wait);
DECLARE_REAL(cnd_timedwait);
DECLARE_REAL(cnd_signal);
DECLARE_REAL(cnd_broadcast);

static int status_of(int error)
{
	switch (error) {
	case 0:
		return thrd_success;
	case ENOMEM:
		return thrd_nomem;
	case ETIMEDOUT:
		return thrd_timedout;
	case EBUSY:
		return thrd_busy;
	default:
		return thrd_error;
	}
}

static int error_of(int status)
{
	switch (status) {
	case thrd_success:
		return 0;
	case thrd_nomem:
		return ENOMEM;
	case thrd_timedout:
		return ETIMEDOUT;
	case thrd_busy:
		return EBUSY;
	default:
		return EINVAL;
	}
}

static int block_on_mutex(void *mutex, const struct deadline *deadline)
{
	return error_of(deadline->time ? REAL(mtx_timedlock)(mutex, deadline->time)
				       : REAL(mtx_lock)(mutex));
}

static int unlock(pthread_mutex_t *mutex)
{
	return REAL(mtx_unlock)((mtx_t *)mutex);
}

static int block_on_condition(pthread_cond_t *condition, pthread_mutex_t *mutex,
			      const struct deadline *deadline)
{
	if (deadline->time)
		return error_of(
			REAL(cnd_timedwait)((cnd_t *)condition, (mtx_t *)mutex, deadline->time));
	return error_of(REAL(cnd_wait)((cnd_t *)condition, (mtx_t *)mutex));
}

/* The int that `start` returns is the lower half of a pointer result, and thrd_join() takes that.
 */
EXPORT int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
	process_start();
	if (!libc_has(LIBC_DIRECT_THREADS))
		return REAL(thrd_create)(thread, start, argument);
	return status_of(threads_create(thread, NULL, (void *)start, argument, CALLER));
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
	if (!libc_has(LIBC_DIRECT_THREADS))
		return REAL(thrd_join)(thread, result);

	void *returned = NULL;
	int error = threads_join(thread, &returned, NO_DEADLINE, CALLER);

	if (result)
		*result = (int)(uintptr_t)returned;
	return status_of(error);
}

EXPORT void call_once(once_flag *flag, void (*initialize)(void))
{
	if (libc_has(LIBC_DIRECT_ONCE))
		once_run((pthread_once_t *)flag, initialize, CALLER);
	else
		REAL(call_once)(flag, initialize);
}

EXPORT int mtx_init(mtx_t *mutex, int type)
{
	int status = REAL(mtx_init)(mutex, type);

	if (status == thrd_success)
		class_initialize(KIND_MUTEX, mutex, sizeof(*mutex), CALLER);
	return status;
}

EXPORT void mtx_destroy(mtx_t *mutex)
{
	class_destroy(KIND_MUTEX, mutex);
	REAL(mtx_destroy)(mutex);
}

EXPORT int mtx_lock(mtx_t *mutex)
{
	return status_of(mutex_lock((pthread_mutex_t *)mutex, block_on_mutex, NO_DEADLINE, CALLER));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
	return status_of(
		mutex_lock((pthread_mutex_t *)mutex, block_on_mutex, DEADLINE(time), CALLER));
}

EXPORT int mtx_trylock(mtx_t *mutex)
{
	int status = REAL(mtx_trylock)(mutex);

	if (status == thrd_success || status == thrd_busy)
		mutex_tried((pthread_mutex_t *)mutex, status == thrd_busy, CALLER);
	return status;
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
	return mutex_unlock((pthread_mutex_t *)mutex, unlock);
}

EXPORT int cnd_init(cnd_t *condition)
{
	class_initialize(KIND_CONDITION, condition, sizeof(*condition), CALLER);
	return REAL(cnd_init)(condition);
}

EXPORT void cnd_destroy(cnd_t *condition)
{
	class_destroy(KIND_CONDITION, condition);
	REAL(cnd_destroy)(condition);
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return status_of(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					block_on_condition, NO_DEADLINE, CALLER));
}

EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time)
{
	return status_of(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					block_on_condition, DEADLINE(time), CALLER));
}

EXPORT int cnd_signal(cnd_t *condition)
{
	note_leave(condition);
	return REAL(cnd_signal)(condition);
}

EXPORT int cnd_broadcast(cnd_t *condition)
{
	note_broadcast(condition, CALL_SITE);
	return REAL(cnd_broadcast)(condition);
}
