/* The shadow stack. */
#ifndef QPROF_RUNTIME_STACK_H
#define QPROF_RUNTIME_STACK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* There must be room. */
ALWAYS_INLINE void stack_push_frame(struct thread *self, struct shadow_frame *top,
				    uint64_t function, uint64_t sp, uint64_t call_site)
{
	uint64_t path = hash_step(top->path, function);
	struct shadow_frame *frame = top + 1;

	/* A signal handler that runs before `top` moves uses the same frame, so look again after.
	 */
	do {
		STORE(frame->function, function);
		STORE(frame->path, path);
		STORE(frame->sp, sp);
		STORE(frame->call_site, call_site);
		SIGNAL_FENCE();
		self->top = frame;
		SIGNAL_FENCE();
	} while (unlikely(LOAD(frame->function) != function));
	/* Relaxed: the sampler checks the frames against their hashes instead. */
	STORE(self->slot->path, path);
}

ALWAYS_INLINE void stack_pop_to(struct thread *self, struct shadow_frame *frame)
{
	self->top = frame;
	STORE(self->slot->path, frame->path);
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
