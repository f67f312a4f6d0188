/* Copies a running thread's native stack for the sampler, when its CPU-time timer fires. */
#ifndef QPROF_RUNTIME_CAPTURE_H
#define QPROF_RUNTIME_CAPTURE_H

#include "lib/runtime/handlers.h"
#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

void capture_enable(void);

/* A program that starts without libc has its own use for signals and TLS, unless it calls this. */
void capture_note_pthread_create(void);

/* glibc installs its own handler for the signal when the first thread is created. */
void capture_reclaim_signal(void);

/* Whether that is yet to come. A tick may then reach glibc's handler, which calls getpid(). */
bool capture_awaits_glibc(void);

/* The bare system call, as the program is to see it. False if that is left to the kernel. */
bool capture_swap_action(int signal, const struct kernel_sigaction *wanted,
			 struct kernel_sigaction *old);

/* Before a bare system call waits for these, as a tick would end it if the thread blocks those. */
void capture_note_awaited(const uint64_t *signals);

void capture_begin(struct thread *self);
void capture_begin_after_fork(struct thread *self);
void capture_end(struct thread *self);

#pragma GCC visibility pop
#endif
