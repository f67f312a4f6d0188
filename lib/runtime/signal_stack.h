/* A stack for the timer's signal, so that it needs no room on any of the program's. */
#ifndef QPROF_RUNTIME_SIGNAL_STACK_H
#define QPROF_RUNTIME_SIGNAL_STACK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

#define RED_ZONE_BYTES 128
/* Go takes it for its own, which would have 32 KB; a frame adds up to 12 KB. */
#define SIGNAL_STACK_BYTES ((64U << 10) - CACHE_LINE_BYTES)

struct signal_stack {
	char bytes[SIGNAL_STACK_BYTES];
	stack_t programs; /* what the kernel would have without the library */
};

/* The calling thread's, or NULL. Unlike local.thread, it stays during a fork. */
extern __thread struct signal_stack *signal_stack;

static inline bool signal_stack_holds(const struct signal_stack *ours, uint64_t sp)
{
	return sp - (uint64_t)ours->bytes < SIGNAL_STACK_BYTES;
}

/* Whether `sp` is on the stack that the program believes to be installed. */
static inline bool signal_stack_programs_holds(const struct signal_stack *ours, uint64_t sp)
{
	return sp - 1 - (uint64_t)ours->programs.ss_sp < ours->programs.ss_size;
}

/* The same for the caller, of whom the kernel would say that it is on no alternate stack. */
static inline bool signal_stack_programs_is_in_use(void)
{
	return signal_stack &&
	       signal_stack_programs_holds(signal_stack, (uint64_t)__builtin_frame_address(0));
}

/* Returns whether the calling thread now has the library's. */
bool signal_stack_provide(struct thread *self);

/* Puts back what the program asked for. The next thread with this record takes over the stack. */
void signal_stack_withdraw(void);

/* sigaltstack(), as the program is to see it. */
int signal_stack_swap(const stack_t *wanted, stack_t *old);

#pragma GCC visibility pop
#endif
