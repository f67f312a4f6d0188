/* What the wrappers of mutexes share with those of condition variables and C11 threads. */
#ifndef QPROF_SYNCH_PTHREAD_MUTEX_H
#define QPROF_SYNCH_PTHREAD_MUTEX_H

#include "synch/lock.h"

#pragma GCC visibility push(hidden)

/* Where a mutex that keeps its class in itself has CLASS_SIGNATURE: see mutex.c. */
#define MUTEX_SIGNATURE_OFFSET (offsetof(pthread_mutex_t, __data.__list.__prev) + sizeof(uint32_t))

/* The mutex's class, made on first use. */
uint32_t mutex_class(struct thread *self, pthread_mutex_t *mutex, const struct caller *caller);
void mutex_set_class(pthread_mutex_t *mutex, uint32_t object_class);

/* The wrappers' bodies. */
int mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes,
	       const struct caller *caller);
int mutex_lock(pthread_mutex_t *mutex, const struct deadline *deadline,
	       const struct caller *caller);
int mutex_trylock(pthread_mutex_t *mutex, const struct caller *caller);
int mutex_unlock(pthread_mutex_t *mutex);

#pragma GCC visibility pop
#endif
