#include "lib/runtime/stack.h"

#include "lib/runtime/region.h"

#include <signal.h>
#include <string.h>

#define GROWTH_FACTOR 8

/* The old frames stay mapped, for a hook that a signal interrupted. */
static COLD bool grow(struct thread *self)
{
	size_t frames = self->limit - self->base + 1;
	size_t wanted = frames * GROWTH_FACTOR;
	uint32_t depth = stack_depth(self);
	uint32_t page;

	if (frames >= MAX_STACK_FRAMES)
		return false;
	if (wanted > MAX_STACK_FRAMES)
		wanted = MAX_STACK_FRAMES;

	struct shadow_frame *base = region_allocate(wanted * sizeof(*base), &page);

	if (!base)
		return false;
	memcpy(base, self->base, frames * sizeof(*base));

	/* The three pointers cannot change at once, so no handler may run meanwhile. */
	uint64_t every_signal = UINT64_MAX;
	uint64_t mask;

	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, &mask, sizeof(mask));
	self->base = base;
	self->top = base + depth;
	self->limit = base + wanted - 1;
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	STORE(self->slot->stack_page, page);
	STORE(self->slot->stack_frames, wanted);
	return true;
}

/* The last frame is kept for FUNCTION_OVERFLOW. */
bool stack_reserve(struct thread *self)
{
	return self->top + 1 < self->limit || (self->top < self->limit && grow(self));
}

void stack_push(struct thread *self, uint64_t function, uint64_t caller_sp)
{
	/* Less one: the frame is the callee's, which lies below its caller's. */
	if (stack_reserve(self))
		stack_push_frame(self, self->top, function, caller_sp - 1, 0);
}

void stack_cut(struct thread *self, uint32_t depth)
{
	if (depth < stack_depth(self))
		stack_pop_to(self, self->base + depth);
}

void stack_repair(struct thread *self, uint64_t sp)
{
	struct shadow_frame *top = self->top;

	/* On a signal stack or a coroutine's, addresses say nothing about the thread's own frames.
	 */
	if (likely(top->sp >= sp) || !thread_owns_stack(self, sp))
		return;
	while (top > self->base && top->sp < sp && thread_owns_stack(self, top->sp))
		top--;
	stack_pop_to(self, top);
}
