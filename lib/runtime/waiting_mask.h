/*
 * sigsuspend() and its kin wait under a mask of their own. A handler that ends the wait starts from
 * that mask, but its context shows only the one that will be restored.
 */
#ifndef QPROF_RUNTIME_WAITING_MASK_H
#define QPROF_RUNTIME_WAITING_MASK_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Sets `*mask` if the system call that was interrupted at `sp` is such a wait. */
void waiting_mask_take(uint64_t sp, uint64_t *mask);

#pragma GCC visibility pop
#endif
