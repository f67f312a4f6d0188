/*
 * Steps from a frame to its caller by the modules' own unwind tables. Unlike libgcc's unwinder it
 * takes no lock, needs little stack, and stops at whatever it cannot read or does not understand.
 */
#ifndef QPROF_RUNTIME_UNWIND_H
#define QPROF_RUNTIME_UNWIND_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Pointer authentication signs a saved return address in the bits above these. */
#define ADDRESS_MASK ((1ULL << 48) - 1)

enum unwind_result {
	UNWIND_STEPPED,
	UNWIND_AT_ROOT,
	UNWIND_STUCK,
};

/*
 * Makes `frame` its caller, whose sp is higher, and says where the return address is saved. It
 * reads the stack only from the frame's sp up to `stack_end`.
 */
enum unwind_result unwind_step(struct caller *frame, uint64_t stack_end, uint64_t *saved_at);

#pragma GCC visibility pop
#endif
