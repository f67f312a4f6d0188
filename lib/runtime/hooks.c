/* What -finstrument-functions calls. */
#include "lib/runtime/coroutines.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/process.h"
#include "lib/runtime/region.h"

/* How far down the shadow stack an exit that does not match the top is looked for. */
#define EXIT_SEARCH_FRAMES 4096

EXPORT void hook_enter(uint64_t function, uint64_t call_site) __asm__("__cyg_profile_func_enter");
EXPORT void hook_exit(void *function, void *call_site) __asm__("__cyg_profile_func_exit");

/*
 * The top frame is not always the caller's: clang runs no exit hook for the frames that an
 * exception unwinds, and a coroutine has a stack of its own. So the upper half of an arc's `total`
 * holds the least that the stack has grown from caller to callee, in calls that were checked. A
 * stale caller lies too deep, so the call seems to need less, and one on another stack lies far
 * off. The lower half lets one comparison test both.
 */
ALWAYS_INLINE bool is_trusted(const struct counter_row *arc, const struct shadow_frame *caller,
			      uint64_t sp)
{
	uint64_t nearest_sp = sp + SAME_STACK_BYTES;

	/* Or gcc narrows each operand by itself, which takes three instructions more. */
	__asm__("" : "+r"(nearest_sp));
	return likely((uint32_t)(nearest_sp - caller->sp) < (uint32_t)arc->total);
}

/* A large frame, or many that are not instrumented. */
ALWAYS_INLINE bool is_trusted_from_afar(const struct thread *self, const struct counter_row *arc,
					const struct shadow_frame *caller, uint64_t sp)
{
	uint64_t least_bytes = arc->total >> 32;

	return sp + least_bytes == caller->sp ||
	       (sp + least_bytes < caller->sp && thread_owns_stack(self, sp) &&
		thread_owns_stack(self, caller->sp) && stack_floor(self) == self->base);
}

/* Drops the frames that a new one overlaps, but for those that its function is inlined in. */
static void drop_overlapped_frames(struct thread *self, const struct position *call)
{
	struct shadow_frame *floor = stack_floor(self);
	struct shadow_frame *top = local.top;

	while (top > floor && top->sp < call->sp)
		top--;
	while (top > floor && call_overlaps(call, top))
		top--;
	/* A loop that catches comes back to the same hook. */
	for (struct shadow_frame *frame = top; frame > floor && frame->sp == call->sp; frame--) {
		if (frame->entry == call->entry)
			top = frame - 1;
	}
	stack_pop_to(top);
}

static void find_caller(struct thread *self, struct position *call, uint64_t call_site)
{
	KEEP_ERRNO;
	uint64_t end = find_return_address(self, call->sp, call->sp + FRAME_SEARCH_BYTES, call_site,
					   call->sp);

	call->caller_sp = end ? end + sizeof(uint64_t) : call->sp;
	coroutines_follow(self, call);
	drop_overlapped_frames(self, call);
}

static void count_checked_call(struct thread *self, uint64_t function, uint64_t sp)
{
	const struct shadow_frame *caller = local.top;
	struct counter_row *arc = counters_row(self, function, caller->function);
	uint64_t grown_bytes = caller->sp > sp ? caller->sp - sp : 0;
	uint64_t near = grown_bytes <= SAME_STACK_BYTES ? SAME_STACK_BYTES + 1 - grown_bytes : 0;

	if (grown_bytes > UINT32_MAX)
		grown_bytes = UINT32_MAX;
	/* With no caller, none can be wrong. */
	if (caller == self->base)
		near = UINT32_MAX;
	if (!arc->count || grown_bytes < arc->total >> 32)
		STORE(arc->total, grown_bytes << 32 | near);

	bool is_hot = counters_row_is_hot(arc);

	STORE(arc->count, arc->count + 1);
	if (is_hot)
		counters_spread(self, function, caller->function);
}

static void skip_frame(struct thread *self, uint64_t sp)
{
	region_count_loss(LOSS_DEPTH);
	if (local.top == self->limit) {
		self->frames_skipped = 0;
		stack_push_frame(local.top, FUNCTION_OVERFLOW, sp, 0);
	}
	self->frames_skipped++;
}

/* This and the next two are reached by jumps, so their caller is the program. */
static COLD void enter_slowly(uint64_t function, uint64_t call_site)
{
	uint64_t sp = CALLER_SP;
	uint64_t entry = frame_entry(call_site, CALL_SITE);

	if (unlikely(local.thread == &detached))
		process_start();

	struct thread *self = thread_self();

	if (!self)
		return;
	stack_anchor(self);

	struct counter_row *arc = counters_find(self, function, local.top->function);

	/* An arc from a stale frame is never added, so it is checked here each time it appears. */
	if (!arc || !is_trusted(arc, local.top, sp) || sp == local.top->sp)
		find_caller(self, &(struct position){sp, 0, function, CALL_SITE, entry}, call_site);
	count_checked_call(self, function, sp);
	if (stack_reserve(self))
		stack_push_frame(local.top, function, sp, entry);
	else
		skip_frame(self, sp);
}

static COLD void push_again(uint64_t function, uint64_t entry)
{
	if (local.thread == &detached)
		return;
	stack_anchor(local.thread);
	stack_push_frame(local.top - (local.top > local.thread->base), function, CALLER_SP, entry);
}

/* The arc is not in the first place where it could be, or the caller is not near. */
static NOINLINE void enter_displaced(uint64_t function, uint64_t call_site)
{
	struct shadow_frame *top = local.top;
	struct counter_row *arc = counters_find(local.thread, function, top->function);

	if (unlikely(!arc) || counters_row_is_hot(arc) ||
	    !(is_trusted(arc, top, CALLER_SP) ||
	      is_trusted_from_afar(local.thread, arc, top, CALLER_SP))) {
		enter_slowly(function, call_site);
		return;
	}
	arc->count++;

	uint64_t entry = frame_entry(call_site, CALL_SITE);

	if (!stack_try_push(top, function, CALLER_SP, entry))
		push_again(function, entry);
}

/* The usual way through saves no registers and takes no branch. */
FAST_PATH void hook_enter(uint64_t function, uint64_t call_site)
{
	struct thread *self = local.thread;
	struct shadow_frame *top = local.top;

	if (unlikely(top >= self->limit)) {
		enter_slowly(function, call_site);
		return;
	}

	struct counter_row *arc = counters_peek(self, function, top->function);

	if (unlikely(!arc) || !is_trusted(arc, top, CALLER_SP)) {
		enter_displaced(function, call_site);
		return;
	}
	arc->count++;

	uint64_t entry = frame_entry(call_site, CALL_SITE);

	if (!stack_try_push(top, function, CALLER_SP, entry))
		push_again(function, entry);
}

static NOINLINE void exit_slowly(uint64_t function)
{
	struct thread *self = local.thread;
	uint64_t sp = CALLER_SP;

	if (self == &detached)
		return;
	stack_anchor(self);
	if (local.top > self->limit) {
		if (self->frames_skipped-- <= 1)
			stack_pop_to(local.top - 1);
		return;
	}

	KEEP_ERRNO;
	/* After a switch its frame may be gone, and an outer call of the function is not it. */
	bool has_switched = coroutines_follow(self, &(struct position){.sp = sp, .caller_sp = sp});
	struct shadow_frame *floor = stack_floor(self);

	for (struct shadow_frame *frame = local.top;
	     frame > floor && local.top - frame < EXIT_SEARCH_FRAMES &&
	     !(has_switched && frame->sp > sp);
	     frame--) {
		if (frame->function == function) {
			stack_pop_to(frame - 1);
			return;
		}
	}
}

FAST_PATH void hook_exit(void *function, void *call_site)
{
	struct shadow_frame *top = local.top;

	(void)call_site;
	if (likely(top->function == (uint64_t)function))
		stack_pop_to(top - 1);
	else
		exit_slowly((uint64_t)function);
}
