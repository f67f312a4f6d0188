/* The threads' CPU-time timers, each of which takes a place in the user's queue of signals. */
#ifndef QPROF_RUNTIME_TIMERS_H
#define QPROF_RUNTIME_TIMERS_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* Picks a clock whose timers interrupt no system call on this kernel. Before the first timer. */
void timers_choose_clock(void);

/* At the start, and whenever RLIMIT_SIGPENDING may have changed. */
void timers_follow_limit(void);

/* Gives the calling thread a timer and a stack for its signal, or counts the loss. */
void timer_begin(struct thread *self, int signal, uint64_t first_tick_ns);
void timer_end(struct thread *thread);

/* Deletes every timer and makes no more. Returns whether there was any. */
bool timers_give_up(enum runtime_loss reason);

/* Names the reason why later threads will get none. */
void timers_blame(enum runtime_loss reason);

/* Whether a call that ended so is worth repeating, now that the timers are out of its way. */
bool timers_make_room(int error);

/* In a forked child, which inherits none. */
void timers_forget(void);

#pragma GCC visibility pop
#endif
