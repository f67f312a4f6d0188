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

/* Records that a try has taken the mutex, or has found it taken. */
void mutex_tried(pthread_mutex_t *mutex, bool is_refused, const struct caller *caller);

/*
 * Whether anybody has waited for a mutex at an address like this one. Only then does an unlock look
 * for sleepers, since reading the lock's word right after its atomic update stalls.
 */
#define AWAITED_PLACES 1024
extern bool awaited_mutexes[AWAITED_PLACES];

ALWAYS_INLINE bool *awaited_place(const pthread_mutex_t *mutex)
{
	return &awaited_mutexes[(uint64_t)mutex / sizeof(uint64_t) % AWAITED_PLACES];
}

/* Relaxed: it comes long before the sleep, and an unlock that misses it is only not timed. */
ALWAYS_INLINE void mutex_expect_sleepers(const pthread_mutex_t *mutex)
{
	if (!LOAD(*awaited_place(mutex)))
		STORE(*awaited_place(mutex), true);
}

#pragma GCC visibility pop
#endif
