#include "lib/runtime/stack.h"

#include "lib/runtime/region.h"

#include <signal.h>
#include <string.h>

#define GROWTH_FACTOR 8

/* The old frames stay mapped, for a hook that a signal interrupted. */
COLD bool stack_grow(struct thread *self)
{
	size_t frames = self->limit - self->base + 2;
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
	uint64_t mask = swap_signal_mask(EVERY_SIGNAL);

	self->base = base;
	local.top = base + depth;
	self->limit = base + wanted - 2;
	swap_signal_mask(mask);
	STORE(self->slot->stack_page, page);
	STORE(self->slot->stack_frames, wanted);
	return true;
}

void stack_drop_stale(struct thread *self, uint64_t sp)
{
	struct shadow_frame *top = local.top;

	/* On a signal stack or a coroutine's, addresses say nothing about the thread's own frames.
	 */
	if (!thread_owns_stack(self, sp))
		return;
	while (top > self->base && top->sp < sp && thread_owns_stack(self, top->sp))
		top--;
	stack_pop_to(top);
}
