/* The bodies of the wrappers that create and join threads, which C11's share. */
#ifndef QPROF_SYNCH_PTHREAD_THREADS_H
#define QPROF_SYNCH_PTHREAD_THREADS_H

#include "synch/lock.h"

#pragma GCC visibility push(hidden)

/* Set while an OpenMP runtime starts a team: the call that the threads it creates are for. */
extern __thread const struct caller *team_creator;

int threads_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
		   void *argument, const struct caller *caller);
int threads_join(pthread_t handle, void **result, const struct deadline *deadline,
		 const struct caller *caller);

#pragma GCC visibility pop
#endif
