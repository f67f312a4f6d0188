#include "lib/runtime/stack.h"

#include "lib/runtime/region.h"

#include <signal.h>
#include <string.h>

#define GROWTH_FACTOR 8

static bool move_to_larger(struct thread *self)
{
	size_t frames = self->limit - self->base + 2;
	size_t wanted = frames * GROWTH_FACTOR;
	uint32_t page;

	if (wanted > MAX_STACK_FRAMES)
		wanted = MAX_STACK_FRAMES;

	struct shadow_frame *base = region_allocate(wanted * sizeof(*base), &page);

	if (!base)
		return false;
	memcpy(base, self->base, frames * sizeof(*base));
	local.top = base + stack_depth(self);
	self->former_base = self->base;
	self->former_limit = self->limit;
	self->base = base;
	self->limit = base + wanted - 2;
	STORE(self->slot->stack_page, page);
	STORE(self->slot->stack_frames, wanted);
	memset(self->former_base, 0, frames * sizeof(*base));
	return true;
}

COLD bool stack_grow(struct thread *self)
{
	if (self->limit - self->base + 2 >= MAX_STACK_FRAMES)
		return false;

	/* The pointers cannot change at once, so no handler may run meanwhile. */
	uint64_t mask = swap_signal_mask(EVERY_SIGNAL);

	stack_anchor(self);

	bool has_grown = move_to_larger(self);

	swap_signal_mask(mask);
	return has_grown;
}

COLD void stack_recover(struct thread *self)
{
	const struct shadow_frame *last = local.top;
	const struct shadow_frame *frame = last;

	if (last < self->former_base || last > self->former_limit + 1 ||
	    last - self->former_base > self->limit + 1 - self->base) {
		region_count_loss(LOSS_DEPTH);
		stack_pop_to(self->base);
		return;
	}
	/* Those that are not zeros have been pushed since the move. */
	while (frame > self->former_base && frame->function)
		frame--;
	stack_pop_to(self->base + (frame - self->former_base));
	while (frame++ < last)
		stack_push_frame(local.top, frame->function, frame->sp, frame->entry);
}

void stack_drop_stale(struct thread *self, uint64_t sp)
{
	stack_anchor(self);

	struct shadow_frame *top = local.top;

	/* On a signal stack or a coroutine's, addresses say nothing about the thread's own frames.
	 */
	if (!thread_owns_stack(self, sp))
		return;
	while (top > stack_floor(self) && top->sp < sp && thread_owns_stack(self, top->sp))
		top--;
	stack_pop_to(top);
}
