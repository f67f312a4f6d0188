/* C11's <threads.h>. glibc builds it on its pthread types, and calls past the pthread wrappers. */
#include "synch/pthread/threads.h"
#include "lib/runtime/real.h"
#include "synch/notes.h"
#include "synch/pthread/condition.h"
#include "synch/pthread/mutex.h"
#include "synch/pthread/once.h"

#include <threads.h>

DECLARE_REAL(mtx_init);
DECLARE_REAL(cnd_init);
DECLARE_REAL(cnd_destroy);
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

/* The int that `start` returns is the lower half of a pointer result, and thrd_join() takes that.
 */
EXPORT int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
	return status_of(threads_create(thread, NULL, (void *)start, argument, CALLER));
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
	void *returned = NULL;
	int error = threads_join(thread, &returned, NO_DEADLINE, CALLER);

	if (result)
		*result = (int)(uintptr_t)returned;
	return status_of(error);
}

EXPORT void call_once(once_flag *flag, void (*initialize)(void))
{
	once_run((pthread_once_t *)flag, initialize, CALLER);
}

EXPORT int mtx_init(mtx_t *mutex, int type)
{
	int status = REAL(mtx_init)(mutex, type);
	struct thread *self = thread_self();

	if (self && status == thrd_success)
		mutex_class(self, (pthread_mutex_t *)mutex, CALLER);
	return status;
}

EXPORT int mtx_lock(mtx_t *mutex)
{
	return status_of(mutex_lock((pthread_mutex_t *)mutex, NO_DEADLINE, CALLER));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
	return status_of(mutex_lock((pthread_mutex_t *)mutex, DEADLINE(time), CALLER));
}

EXPORT int mtx_trylock(mtx_t *mutex)
{
	return status_of(mutex_trylock((pthread_mutex_t *)mutex, CALLER));
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
	return status_of(mutex_unlock((pthread_mutex_t *)mutex));
}

EXPORT int cnd_init(cnd_t *condition)
{
	class_initialize(KIND_CONDITION, condition, sizeof(*condition), CALLER);
	return REAL(cnd_init)(condition);
}

EXPORT void cnd_destroy(cnd_t *condition)
{
	class_assign(KIND_CONDITION, condition, 0);
	REAL(cnd_destroy)(condition);
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return status_of(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					NO_DEADLINE, CALLER));
}

EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time)
{
	return status_of(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					DEADLINE(time), CALLER));
}

EXPORT int cnd_signal(cnd_t *condition)
{
	note_leave(condition);
	return REAL(cnd_signal)(condition);
}

EXPORT int cnd_broadcast(cnd_t *condition)
{
	note_leave(condition);
	return REAL(cnd_broadcast)(condition);
}
