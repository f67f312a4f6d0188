#include "lib/runtime/backtrace.h"

#include "lib/runtime/catalog.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/real.h"
#include "lib/runtime/stack.h"
#include "lib/runtime/unwind.h"

/* How many frames are looked at. Threads are created seldom, and their stacks matter most. */
#define THREAD_REACH 8192
#define USUAL_REACH 256

/* Frames as they are gathered, from either end. FUNCTION_OVERFLOW stands for those left out. */
struct gathering {
	uint64_t *frames;
	uint32_t *offsets; /* beside the frames, or NULL */
	unsigned count;
	unsigned capacity;
};

static bool occurs_before(const uint64_t *frames, unsigned index, unsigned end)
{
	for (unsigned i = 0; i < end; i++) {
		if (frames[i] == frames[index])
			return true;
	}
	return false;
}

/* Drops the round of a recursion that `frame` closes, if it has nothing new. Returns its length. */
static unsigned fold(struct gathering *gathered, uint64_t frame)
{
	unsigned count = gathered->count;
	unsigned start = count;

	while (start > 0 && gathered->frames[start - 1] != frame)
		start--;
	if (start-- == 0)
		return 0;
	for (unsigned i = start; i < count; i++) {
		if (!occurs_before(gathered->frames, i, start))
			return 0;
	}
	gathered->count = start + 1;
	return count - start;
}

/* When it is full, the middle gives way. */
static void gather(struct gathering *gathered, uint64_t frame, uint32_t offset)
{
	unsigned middle = gathered->capacity / 2;

	if (gathered->count == gathered->capacity) {
		gathered->frames[middle] = FUNCTION_OVERFLOW;
		gathered->count--;
		for (unsigned i = middle + 1; i < gathered->count; i++) {
			gathered->frames[i] = gathered->frames[i + 1];
			if (gathered->offsets)
				gathered->offsets[i] = gathered->offsets[i + 1];
		}
	}
	if (gathered->offsets)
		gathered->offsets[gathered->count] = offset;
	gathered->frames[gathered->count++] = frame;
}

/* Whether the round that fold() has just dropped lies on the stack again, `shift` bytes higher. */
static bool round_repeats(const struct gathering *gathered, unsigned length, uint64_t sp,
			  uint64_t shift)
{
	for (unsigned i = gathered->count - 1; i < gathered->count - 1 + length; i++) {
		if ((*(const uint64_t *)(sp + gathered->offsets[i] + shift) & ADDRESS_MASK) !=
		    gathered->frames[i])
			return false;
	}
	return true;
}

/* Comparing return addresses takes `frame` through a regular recursion far quicker than steps do.
 */
static void skip_rounds(const struct gathering *gathered, unsigned length, uint64_t sp,
			uint64_t saved_at, uint64_t below_sp, struct caller *frame)
{
	uint64_t period = saved_at - sp - gathered->offsets[gathered->count - 1];
	uint64_t shift = 0;

	/* Each round must also be followed by another, or it is not known to end as this one did.
	 */
	while (frame->sp + shift + 2 * period < below_sp &&
	       round_repeats(gathered, length, sp, shift + period) &&
	       (*(const uint64_t *)(saved_at + shift + period) & ADDRESS_MASK) == frame->pc)
		shift += period;
	if (frame->fp - frame->sp <= period)
		frame->fp += shift;
	frame->sp += shift;
}

/*
 * Fills in the frames beyond the one at `caller_sp`. True if it found them all, up to `below_sp`.
 * With a `reach` it folds recursion, and cuts the middle in order to keep the root.
 */
static NOINLINE bool walk(const struct thread *self, struct gathering *gathered, uint64_t caller_sp,
			  unsigned reach, uint64_t below_sp)
{
	struct caller frame = *CALLER;

	for (unsigned steps = 0;; steps++) {
		uint64_t saved_at;
		enum unwind_result result = unwind_step(&frame, self->stack_high, &saved_at);

		if (result != UNWIND_STEPPED)
			return result == UNWIND_AT_ROOT;
		if (frame.sp <= caller_sp)
			continue;
		if (frame.sp > below_sp)
			return true;
		if (reach ? steps > reach : gathered->count == gathered->capacity)
			return false;

		unsigned length = reach ? fold(gathered, frame.pc) : 0;

		if (length)
			skip_rounds(gathered, length, caller_sp, saved_at, below_sp, &frame);
		else
			gather(gathered, frame.pc, saved_at - caller_sp);
	}
}

static bool is_current(const struct thread *self, const struct cached_stack *stack, uint64_t sp)
{
	for (unsigned i = 1; i < stack->depth; i++) {
		uint64_t at = sp + stack->offsets[i];

		if (stack->returns[i] != FUNCTION_OVERFLOW &&
		    (at >= self->stack_high ||
		     (*(const uint64_t *)at & ADDRESS_MASK) != stack->returns[i]))
			return false;
	}
	return true;
}

static COLD struct cached_stack *walk_stack(struct thread *self, const struct caller *caller,
					    uint64_t purpose, unsigned depth, unsigned reach,
					    uint64_t below_sp)
{
	struct cached_stack *stack = &self->stacks[self->next_cached_stack++ % CACHED_STACKS];
	struct gathering gathered = {stack->returns, stack->offsets, 1, depth};

	*stack = (struct cached_stack){caller->pc, purpose, .depth = 1, .returns = {caller->pc}};
	if (depth > 1 && thread_owns_stack(self, CALLER_SP))
		stack->rooted = walk(self, &gathered, caller->sp, reach, below_sp);
	stack->depth = gathered.count;
	return stack;
}

static struct cached_stack *find_stack(struct thread *self, const struct caller *caller,
				       uint64_t purpose, unsigned depth, unsigned reach,
				       uint64_t below_sp)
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
	return walk_stack(self, caller, purpose, depth, reach, below_sp);
}

struct cached_stack *backtrace_cached(struct thread *self, const struct caller *caller,
				      uint64_t purpose, unsigned depth, uint64_t below_sp)
{
	return find_stack(self, caller, purpose, depth, 0, below_sp);
}

/* The shadow stack back to its last origin, then the native frames from its top function on. */
static COLD uint32_t intern_origin(const struct thread *self, const struct cached_stack *stack,
				   struct origin_entry *entry)
{
	struct gathering gathered = {entry->words, NULL, 0, ORIGIN_WORDS - 1 - stack->depth};
	ptrdiff_t end_frames = (entry->is_thread ? THREAD_REACH : USUAL_REACH) / 2;

	for (const struct shadow_frame *frame = self->base + 1; frame <= local.top; frame++) {
		uint64_t function = frame->function;

		if (frame - self->base == end_frames && local.top - frame > end_frames) {
			function = FUNCTION_OVERFLOW;
			frame = local.top - end_frames;
		}
		if (function & FUNCTION_ORIGIN)
			gathered.count = 0;
		if (!fold(&gathered, function))
			gather(&gathered, function, 0);
	}
	entry->functions = gathered.count;
	/* The catalog tells entries apart by all their words. */
	for (unsigned i = gathered.count; i < gathered.capacity; i++)
		entry->words[i] = 0;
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

	struct cached_stack *stack =
		find_stack(self, caller, hash_step(local.top->path, start), CACHED_STACK_DEPTH,
			   start ? THREAD_REACH : USUAL_REACH, local.top->sp);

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
