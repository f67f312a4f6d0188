/* A stack for the timer's signal, so that it needs no room on any of the program's. */
#ifndef QPROF_RUNTIME_SIGNAL_STACK_H
#define QPROF_RUNTIME_SIGNAL_STACK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* Returns whether the calling thread now has an alternate stack that is safe to use. */
bool signal_stack_provide(struct thread *self);

/* Puts back what the program asked for. The next thread with this record takes over the stack. */
void signal_stack_withdraw(struct thread *self);

#pragma GCC visibility pop
#endif
