/* Copies the calling thread's native stack into the region, for the sampler to unwind. */
#ifndef QPROF_RUNTIME_STACK_COPY_H
#define QPROF_RUNTIME_STACK_COPY_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* The smallest page of any machine: what lies in one with a readable address is readable. */
#define SMALLEST_PAGE_BYTES 4096ULL

struct stack_copy stack_copy(const struct thread *self, struct copy_buffer *buffer, uint64_t sp);

/* Leaves the stack of the present wait, which is about to end. */
void stack_copy_ending_wait(struct thread *self);

/* Costs a system call. The kernel reads the mask before it refuses the operation. */
static inline bool word_is_readable(uint64_t address)
{
	return address &&
	       raw_syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

#pragma GCC visibility pop
#endif
