/* What the wrappers of mutexes share with those of condition variables and C11 threads. */
#ifndef QPROF_SYNCH_PTHREAD_MUTEX_H
#define QPROF_SYNCH_PTHREAD_MUTEX_H

#include "synch/lock.h"

#pragma GCC visibility push(hidden)

ALWAYS_INLINE uint32_t mutex_class(struct thread *self, pthread_mutex_t *mutex,
				   const struct caller *caller)
{
	return class_of(self, KIND_MUTEX, mutex, sizeof(*mutex), caller);
}

/* The wrappers' bodies. `block` and `unlock` make the call that the program made. */
int mutex_lock(pthread_mutex_t *mutex, lock_function *block, const struct deadline *deadline,
	       const struct caller *caller);
int mutex_unlock(pthread_mutex_t *mutex, int (*unlock)(pthread_mutex_t *mutex));

/* Records that a try has taken the mutex. */
void mutex_tried(pthread_mutex_t *mutex, const struct caller *caller);

#pragma GCC visibility pop
#endif
