/* The bodies of the wrappers of condition variables, which C11's share. */
#ifndef QPROF_SYNCH_PTHREAD_CONDITION_H
#define QPROF_SYNCH_PTHREAD_CONDITION_H

#include "synch/lock.h"

#pragma GCC visibility push(hidden)

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, const struct caller *caller);

#pragma GCC visibility pop
#endif
