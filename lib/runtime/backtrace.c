#include "lib/runtime/backtrace.h"

#include "lib/runtime/catalog.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/real.h"
#include "lib/runtime/stack.h"
#include "lib/runtime/unwind.h"

/* Fills in the frames beyond the one at `caller_sp`. True if it found them all, up to `below_sp`.
 */
static NOINLINE bool walk(const struct thread *self, struct cached_stack *stack, uint64_t caller_sp,
			  unsigned depth, uint64_t below_sp)
{
	struct caller frame = *CALLER;

	for (;;) {
		uint64_t saved_at;
		enum unwind_result result = unwind_step(&frame, self->stack_high, &saved_at);

		if (result != UNWIND_STEPPED)
			return result == UNWIND_AT_ROOT;
		if (frame.sp <= caller_sp)
			continue;
		if (frame.sp > below_sp)
			return true;
		if (stack->depth == depth)
			return false;
		stack->returns[stack->depth] = frame.pc;
		stack->offsets[stack->depth++] = saved_at - caller_sp;
	}
}

static bool is_current(const struct thread *self, const struct cached_stack *stack, uint64_t sp)
{
	for (unsigned i = 1; i < stack->depth; i++) {
		uint64_t at = sp + stack->offsets[i];

		if (at >= self->stack_high ||
		    (*(const uint64_t *)at & ADDRESS_MASK) != stack->returns[i])
			return false;
	}
	return true;
}

static COLD struct cached_stack *walk_stack(struct thread *self, const struct caller *caller,
					    uint64_t purpose, unsigned depth, uint64_t below_sp)
{
	struct cached_stack *stack = &self->stacks[self->next_cached_stack++ % CACHED_STACKS];

	*stack = (struct cached_stack){caller->pc, purpose, .depth = 1, .returns = {caller->pc}};
	if (depth > 1 && thread_owns_stack(self, CALLER_SP))
		stack->rooted = walk(self, stack, caller->sp, depth, below_sp);
	return stack;
}

struct cached_stack *backtrace_cached(struct thread *self, const struct caller *caller,
				      uint64_t purpose, unsigned depth, uint64_t below_sp)
{
	/* Bytes that the walk needs, with room to spare. */
	const uint64_t unwinder_bytes = 2 << 10;

	/* A coroutine's or a signal handler's stack may be small, or have no proper end. */
	if (!thread_owns_stack(self, caller->sp) || caller->sp - self->stack_low < unwinder_bytes)
		depth = 1;
	if (below_sp > self->stack_high)
		below_sp = self->stack_high;
	purpose = hash_step(purpose, (uint64_t)modules_layout() << 32 | depth);
	for (unsigned i = 0; i < CACHED_STACKS; i++) {
		struct cached_stack *stack = &self->stacks[i];

		if (stack->pc == caller->pc && stack->purpose == purpose &&
		    is_current(self, stack, caller->sp))
			return stack;
	}
	return walk_stack(self, caller, purpose, depth, below_sp);
}

/* The shadow stack back to its last origin, then the native frames from its top function on. */
static COLD uint32_t intern_origin(const struct thread *self, const struct cached_stack *stack,
				   struct origin_entry *entry)
{
	unsigned room = ORIGIN_WORDS - 1 - stack->depth;
	const struct shadow_frame *first = local.top + 1;

	while (first - 1 > self->base && entry->functions < room) {
		entry->functions++;
		if ((--first)->function & FUNCTION_ORIGIN)
			break;
	}
	for (unsigned i = 0; i < entry->functions; i++)
		entry->words[i] = first[i].function;
	for (unsigned i = stack->depth; i-- > 0;)
		entry->words[entry->functions + entry->returns++] = stack->returns[i];
	entry->rooted = stack->rooted;
	return catalog_intern(ENTRY_ORIGIN, entry, sizeof(*entry));
}

static uint32_t find_origin(struct thread *self, const struct caller *caller, uint64_t start,
			    bool is_openmp)
{
	if (self->in_library)
		return 0;
	self->in_library = true;
	stack_repair(self, caller->sp);

	struct cached_stack *stack = backtrace_cached(
		self, caller, hash_step(local.top->path, start), CACHED_STACK_DEPTH, local.top->sp);

	if (unlikely(!stack->id))
		stack->id = intern_origin(self, stack,
					  &(struct origin_entry){.is_thread = start != 0,
								 .is_openmp = is_openmp,
								 .start = start});

	uint32_t id = stack->id;

	SIGNAL_FENCE();
	self->in_library = false;
	return id;
}

uint32_t origin_here(struct thread *self, const struct caller *caller)
{
	return find_origin(self, caller, 0, false);
}

uint32_t origin_of_thread(struct thread *self, const struct caller *caller, uint64_t start,
			  bool is_openmp)
{
	return find_origin(self, caller, start, is_openmp);
}
