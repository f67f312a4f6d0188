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

/*
 * Pushes a frame that no hook announces: an origin, or an OpenMP body. `caller_sp` is the stack
 * pointer of the library function that is about to call the program's code.
 */
void stack_push(struct thread *self, uint64_t function, uint64_t caller_sp);

/* Pops whatever has been pushed since stack_depth() was `depth`. */
void stack_cut(struct thread *self, uint32_t depth);

/* Drops the frames of functions that must have gone, given that one with this `sp` is running. */
void stack_repair(struct thread *self, uint64_t sp);

/* Makes room for one more frame, if it can. */
bool stack_reserve(struct thread *self);

#pragma GCC visibility pop
#endif
