#include "lib/runtime/stack_copy.h"

#include "lib/runtime/region.h"
#include "lib/runtime/signal_stack.h"

#define FIRST_BUFFER_BYTES (16U << 10)

static void grow_buffer(struct copy_buffer *buffer, size_t wanted)
{
	struct copy_buffer larger = {.bytes = FIRST_BUFFER_BYTES};

	while (larger.bytes < wanted)
		larger.bytes *= 4;
	larger.words = region_allocate(larger.bytes, &larger.page);
	if (larger.words)
		*buffer = larger;
}

static struct stack_copy plan(const struct thread *self, uint64_t sp)
{
	uint64_t low = (sp - RED_ZONE_BYTES) & ~7ULL;
	uint64_t page = sp & ~(SMALLEST_PAGE_BYTES - 1);

	if (thread_owns_stack(self, low) && thread_owns_stack(self, sp))
		return stack_copy_plan(low, self->stack_high,
				       local.top->sp >= sp ? local.top->sp : UINT64_MAX);
	/* A coroutine's or a signal handler's stack may end with this page. */
	if (!word_is_readable(page))
		return (struct stack_copy){0};
	low = low > page ? low : page;
	return (struct stack_copy){.top_address = low,
				   .top_bytes = page + SMALLEST_PAGE_BYTES - low};
}

struct stack_copy stack_copy(const struct thread *self, struct copy_buffer *buffer, uint64_t sp)
{
	struct stack_copy copy = plan(self, sp);

	if (copy.top_bytes + copy.root_bytes > buffer->bytes)
		grow_buffer(buffer, copy.top_bytes + copy.root_bytes);
	if (copy.top_bytes + copy.root_bytes > buffer->bytes) {
		copy.top_bytes = copy.top_bytes < buffer->bytes ? copy.top_bytes : buffer->bytes;
		copy.root_bytes = 0;
	}
	copy.page = buffer->page;
	copy_words(buffer->words, (void *)copy.top_address, copy.top_bytes);
	if (copy.root_bytes)
		copy_words(buffer->words + copy.top_bytes / sizeof(uint64_t),
			   (void *)copy.root_address, copy.root_bytes);
	return copy;
}

COLD void stack_copy_ending_wait(struct thread *self)
{
	KEEP_ERRNO;
	struct slot *slot = self->slot;
	struct ended_wait *ended = &slot->ended_wait;
	struct caller caller = slot->waiter;
	uint64_t serial = self->transition_count;

	if (self->in_library || (self->current->flags & TRANSITION_ENDS_REGION) ||
	    !is_caller_of(&caller, self->current, self->stack_high))
		return;
	self->in_library = true;
	STORE(ended->serial, 0);
	/* Release, twice: native_ended_wait() reads the serial before and after the rest. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	ended->caller = caller;
	ended->top = *local.top;
	ended->stack = stack_copy(self, &self->wait_buffer, caller.sp);
	STORE_RELEASE(ended->serial, serial);
	SIGNAL_FENCE();
	self->in_library = false;
}
