/*
 * Follows a thread from one stack to another, however it switches: no switch is seen, only that a
 * hook's stack pointer does not fit the top frame. The thread's own frames stay where they are. A
 * coroutine's follow a barrier, which hides those, and are parked while it does not run.
 */
#ifndef QPROF_RUNTIME_COROUTINES_H
#define QPROF_RUNTIME_COROUTINES_H

#include "lib/runtime/stack.h"

#pragma GCC visibility push(hidden)

/* How far up a frame its return address is looked for. */
#define FRAME_SEARCH_BYTES (64U << 10)

/* Where a hook finds the thread. */
struct position {
	uint64_t sp;
	uint64_t caller_sp; /* of a call that begins, if that is known; else `sp` */
	uint64_t function;  /* of a call that begins, or 0 */
	uint64_t hook_site;
	uint64_t entry;
};

/* Whether a call that begins has taken the frame's place. One of stack_push()'s is a byte below. */
ALWAYS_INLINE bool call_overlaps(const struct position *call, const struct shadow_frame *frame)
{
	return frame->sp < call->caller_sp - 1 && !entries_share_call(frame->entry, call->entry);
}

/* Makes the top frames those of the stack that the thread is on. Returns whether they were not. */
bool coroutines_follow(struct thread *self, const struct position *position);

/* The first word from `from` up to `to` whose low half is `call_site`'s; or 0. */
uint64_t find_return_address(const struct thread *self, uint64_t from, uint64_t to,
			     uint32_t call_site, uint64_t readable);

#pragma GCC visibility pop
#endif
