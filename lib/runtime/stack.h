/* The shadow stack. */
#ifndef QPROF_RUNTIME_STACK_H
#define QPROF_RUNTIME_STACK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/*
 * The stores here are plain: the sampler checks frames against their hashes, and atomic ones cost
 * the hooks several instructions each.
 */
ALWAYS_INLINE void stack_pop_to(struct thread *self, struct shadow_frame *frame)
{
	self->top = frame;
	self->slot->path = frame->path;
}

/* Returns false if a signal handler ran before `top` moved, and so used the same frame. */
ALWAYS_INLINE bool stack_try_push(struct thread *self, struct shadow_frame *top, uint64_t function,
				  uint64_t sp, uint64_t call_site)
{
	uint64_t path = path_step(top->path, function);

	top[1].function = function;
	SIGNAL_FENCE();
	top[1].path = path;
	SIGNAL_FENCE();
	top[1].sp = sp;
	SIGNAL_FENCE();
	top[1].call_site = call_site;
	SIGNAL_FENCE();
	self->top = top + 1;
	SIGNAL_FENCE();
	self->slot->path = path;
	return likely(top[1].function == function);
}

/* There must be room. */
ALWAYS_INLINE void stack_push_frame(struct thread *self, struct shadow_frame *top,
				    uint64_t function, uint64_t sp, uint64_t call_site)
{
	while (!stack_try_push(self, top, function, sp, call_site))
		;
}

ALWAYS_INLINE uint32_t stack_depth(const struct thread *self)
{
	return self->top - self->base;
}

bool stack_grow(struct thread *self);
void stack_drop_stale(struct thread *self, uint64_t sp);

/* Makes room for one more frame, if it can. The last is kept for FUNCTION_OVERFLOW. */
ALWAYS_INLINE bool stack_reserve(struct thread *self)
{
	return likely(self->top + 1 < self->limit) || (self->top < self->limit && stack_grow(self));
}

/*
 * Pushes a frame that no hook announces: an origin, or an OpenMP body. `caller_sp` is the stack
 * pointer of the library function that is about to call the program's code.
 */
ALWAYS_INLINE void stack_push(struct thread *self, uint64_t function, uint64_t caller_sp)
{
	/* Less one: the frame is the callee's, which lies below its caller's. */
	if (stack_reserve(self))
		stack_push_frame(self, self->top, function, caller_sp - 1, 0);
}

/* Pops whatever has been pushed since stack_depth() was `depth`. */
ALWAYS_INLINE void stack_cut(struct thread *self, uint32_t depth)
{
	if (self->base + depth < self->top)
		stack_pop_to(self, self->base + depth);
}

/* Drops the frames of functions that must have gone, given that one with this `sp` is running. */
ALWAYS_INLINE void stack_repair(struct thread *self, uint64_t sp)
{
	if (unlikely(self->top->sp < sp))
		stack_drop_stale(self, sp);
}

#pragma GCC visibility pop
#endif
