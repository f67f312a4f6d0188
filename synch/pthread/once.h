/* The body of pthread_once's wrapper, which C11's call_once shares. */
#ifndef QPROF_SYNCH_PTHREAD_ONCE_H
#define QPROF_SYNCH_PTHREAD_ONCE_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

int once_run(pthread_once_t *control, void (*initialize)(void), const struct caller *caller);

#pragma GCC visibility pop
#endif
