/* The bodies of the wrappers of condition variables, which C11's share. */
#ifndef QPROF_SYNCH_PTHREAD_CONDITION_H
#define QPROF_SYNCH_PTHREAD_CONDITION_H

#include "synch/lock.h"

#pragma GCC visibility push(hidden)

/* Makes the call that the program made, and returns what the pthread function would. */
typedef int condition_function(pthread_cond_t *condition, pthread_mutex_t *mutex,
			       const struct deadline *deadline);

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, condition_function *call,
		   const struct deadline *deadline, const struct caller *caller);

#pragma GCC visibility pop
#endif
