/* Copies a running thread's native stack for the sampler, when its CPU-time timer fires. */
#ifndef QPROF_RUNTIME_CAPTURE_H
#define QPROF_RUNTIME_CAPTURE_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

void capture_enable(void);

/* glibc installs its own handler for the signal when the first thread is created. */
void capture_reclaim_signal(void);

void capture_begin(struct thread *self);
void capture_end(struct thread *self);

#pragma GCC visibility pop
#endif
