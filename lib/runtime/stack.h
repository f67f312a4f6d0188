/* The shadow stack. */
#ifndef QPROF_RUNTIME_STACK_H
#define QPROF_RUNTIME_STACK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/*
 * Half each of a call's return address and of the place that announced it. Inlined functions share
 * the first with their host, and no two live frames with one stack pointer share both.
 */
ALWAYS_INLINE uint64_t frame_entry(uint64_t call_site, uint64_t hook_site)
{
	return (call_site << 32) + hook_site;
}

ALWAYS_INLINE bool entries_share_call(uint64_t first, uint64_t second)
{
	return first >> 32 == second >> 32;
}

/*
 * The stores here are plain: the sampler checks frames against their hashes, and atomic ones cost
 * the hooks several instructions each.
 */
ALWAYS_INLINE void stack_pop_to(struct shadow_frame *frame)
{
	local.top = frame;
	local.slot->path = frame->path;
}

/* Returns false if a signal handler ran before `top` moved, and so used the same frame. */
ALWAYS_INLINE bool stack_try_push(struct shadow_frame *top, uint64_t function, uint64_t sp,
				  uint64_t entry)
{
	uint64_t path = path_step(top->path, function);

	top[1].function = function;
	SIGNAL_FENCE();
	top[1].path = path;
	SIGNAL_FENCE();
	top[1].sp = sp;
	SIGNAL_FENCE();
	top[1].entry = entry;
	SIGNAL_FENCE();
	local.top = top + 1;
	SIGNAL_FENCE();
	local.slot->path = path;
	SIGNAL_FENCE();
	return likely(top[1].function == function);
}

/* There must be room. */
ALWAYS_INLINE void stack_push_frame(struct shadow_frame *top, uint64_t function, uint64_t sp,
				    uint64_t entry)
{
	while (!stack_try_push(top, function, sp, entry))
		;
}

ALWAYS_INLINE uint32_t stack_depth(const struct thread *self)
{
	return local.top - self->base;
}

/* The frame below those of the stack that the thread was last seen on: see coroutines.h. */
ALWAYS_INLINE struct shadow_frame *stack_floor(const struct thread *self)
{
	struct shadow_frame *barrier = self->base + self->barrier_depth;

	return barrier <= local.top && barrier->entry == BARRIER_ENTRY ? barrier : self->base;
}

bool stack_grow(struct thread *self);
void stack_drop_stale(struct thread *self, uint64_t sp);
void stack_recover(struct thread *self);

/*
 * A signal handler that forks, or outgrows the stack, moves it. The hook that it returns to may
 * then store a top among the former frames. Those are zeros, which soon leads to a slow path, and
 * each that walks the stack begins with this.
 */
ALWAYS_INLINE void stack_anchor(struct thread *self)
{
	if (unlikely(local.top < self->base) || unlikely(local.top > self->limit + 1))
		stack_recover(self);
}

/* Makes room for one more frame, if it can. */
ALWAYS_INLINE bool stack_reserve(struct thread *self)
{
	return likely(local.top < self->limit) || (local.top == self->limit && stack_grow(self));
}

/*
 * Pushes a frame that no hook announces: an origin, or an OpenMP body. `caller_sp` is the stack
 * pointer of the library function that is about to call the program's code.
 */
ALWAYS_INLINE void stack_push(struct thread *self, uint64_t function, uint64_t caller_sp)
{
	/* Less one: the frame is the callee's, which lies below its caller's. */
	if (stack_reserve(self))
		stack_push_frame(local.top, function, caller_sp - 1, 0);
}

/* Pops whatever has been pushed since stack_depth() was `depth`. */
ALWAYS_INLINE void stack_cut(struct thread *self, uint32_t depth)
{
	if (self->base + depth < local.top)
		stack_pop_to(self->base + depth);
}

/* Drops the frames of functions that must have gone, given that one with this `sp` is running. */
ALWAYS_INLINE void stack_repair(struct thread *self, uint64_t sp)
{
	if (unlikely(local.top->sp < sp))
		stack_drop_stale(self, sp);
}

#pragma GCC visibility pop
#endif
