/* What -finstrument-functions calls. */
#include "lib/runtime/counters.h"
#include "lib/runtime/process.h"
#include "lib/runtime/region.h"
#include "lib/runtime/stack.h"

/* How far up a new frame its return address is looked for. */
#define FRAME_SEARCH_BYTES (64U << 10)
/* How far down the shadow stack an exit that does not match the top is looked for. */
#define EXIT_SEARCH_FRAMES 4096

EXPORT void hook_enter(uint64_t function, uint64_t call_site) __asm__("__cyg_profile_func_enter");
EXPORT void hook_exit(void *function, void *call_site) __asm__("__cyg_profile_func_exit");

/*
 * clang runs no exit hook for the frames that an exception unwinds. To notice those, an arc's
 * `total` holds the least that the stack has grown from caller to callee, in calls that were
 * checked. A stale caller lies too deep, so the call seems to need less, and is checked in its
 * turn.
 */
ALWAYS_INLINE bool is_trusted(const struct counter_row *arc, const struct shadow_frame *caller,
			      uint64_t sp)
{
	return likely(sp + arc->total <= caller->sp);
}

/* Where the frame at `sp` ends, which its return address marks; or 0. */
static uint64_t frame_end(const struct thread *self, uint64_t sp, uint64_t call_site)
{
	for (uint64_t at = sp; thread_owns_stack(self, at) && at - sp <= FRAME_SEARCH_BYTES;
	     at += sizeof(uint64_t)) {
		if (*(const uint64_t *)at == call_site)
			return at;
	}
	return 0;
}

/* Drops the frames that a new one overlaps, but for those that its function is inlined in. */
static void drop_overlapped_frames(struct thread *self, uint64_t sp, uint64_t end, uint64_t entry)
{
	struct shadow_frame *top = local.top;

	while (top > self->base && top->sp <= end && !entries_share_call(top->entry, entry) &&
	       thread_owns_stack(self, top->sp))
		top--;
	/* A loop that catches comes back to the same hook. */
	for (struct shadow_frame *frame = top; frame > self->base && frame->sp == sp; frame--) {
		if (frame->entry == entry)
			top = frame - 1;
	}
	stack_pop_to(top);
}

static void count_checked_call(struct thread *self, uint64_t function, uint64_t sp)
{
	const struct shadow_frame *caller = local.top;
	struct counter_row *arc = counters_row(self, function, caller->function);
	uint64_t grown_bytes = caller->sp > sp ? caller->sp - sp : 0;

	if (grown_bytes > FRAME_SEARCH_BYTES)
		grown_bytes = FRAME_SEARCH_BYTES;
	if (!arc->count || grown_bytes < arc->total)
		STORE(arc->total, grown_bytes);
	STORE(arc->count, arc->count + 1);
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
	stack_repair(self, sp);

	struct counter_row *arc = counters_find(self, function, local.top->function);

	/* An arc from a stale frame is never added, so it is checked here each time it appears. */
	if (!arc || !is_trusted(arc, local.top, sp) || sp == local.top->sp)
		drop_overlapped_frames(self, sp, frame_end(self, sp, call_site), entry);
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

/* The arc is not in the first place where it could be. */
static NOINLINE void enter_displaced(uint64_t function, uint64_t call_site)
{
	struct shadow_frame *top = local.top;
	struct counter_row *arc = counters_find(local.thread, function, top->function);

	if (unlikely(!arc) || !is_trusted(arc, top, CALLER_SP)) {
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

	if (self == &detached)
		return;
	stack_anchor(self);

	struct shadow_frame *frame = local.top;

	if (frame->function == FUNCTION_OVERFLOW && frame > self->base) {
		if (self->frames_skipped-- <= 1)
			stack_pop_to(frame - 1);
		return;
	}
	for (; frame > self->base && local.top - frame < EXIT_SEARCH_FRAMES; frame--) {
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
