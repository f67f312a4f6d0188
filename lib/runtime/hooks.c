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
 * An exception that skipped exit hooks leaves frames that the new function's frame now overlaps.
 * Its return address marks where that frame ends. Inlined functions share both with their host.
 */
static void drop_overlapped_frames(struct thread *self, uint64_t sp, uint64_t call_site)
{
	struct shadow_frame *top = self->top;
	uint64_t end = sp;

	if (!thread_owns_stack(self, sp))
		return;
	while (*(const uint64_t *)end != call_site) {
		end += sizeof(uint64_t);
		if (end >= self->stack_high || end - sp > FRAME_SEARCH_BYTES)
			return;
	}
	while (top > self->base && top->sp <= end && top->call_site != call_site &&
	       thread_owns_stack(self, top->sp))
		top--;
	stack_pop_to(self, top);
}

static void skip_frame(struct thread *self, uint64_t sp)
{
	region_count_loss(LOSS_DEPTH);
	if (self->top < self->limit) {
		self->frames_skipped = 0;
		stack_push_frame(self, self->top, FUNCTION_OVERFLOW, sp, 0);
	}
	self->frames_skipped++;
}

/* This and the next two are reached by jumps, so their caller is the program. */
static COLD void enter_slowly(uint64_t function, uint64_t call_site)
{
	uint64_t sp = CALLER_SP;

	if (unlikely(current_thread == &detached))
		process_start();

	struct thread *self = thread_self();

	if (!self)
		return;
	stack_repair(self, sp);

	struct counter_row *arc = counters_find(self, function, self->top->function);

	/* An arc from a stale frame is never added, so it is checked here each time it appears. */
	if (!arc || sp == self->top->sp)
		drop_overlapped_frames(self, sp, call_site);
	counters_add(self, function, self->top->function, 1, 0);
	if (stack_reserve(self))
		stack_push_frame(self, self->top, function, sp, call_site);
	else
		skip_frame(self, sp);
}

static COLD void push_again(uint64_t function, uint64_t call_site)
{
	stack_push_frame(current_thread, current_thread->top - 1, function, CALLER_SP, call_site);
}

/* The arc is not in the first place where it could be. */
static NOINLINE void enter_displaced(uint64_t function, uint64_t call_site)
{
	struct thread *self = current_thread;
	struct counter_row *arc = counters_find(self, function, self->top->function);

	if (unlikely(!arc)) {
		enter_slowly(function, call_site);
		return;
	}
	arc->count++;
	if (!stack_try_push(self, self->top, function, CALLER_SP, call_site))
		push_again(function, call_site);
}

/* The usual way through saves no registers and takes no branch. */
FAST_PATH void hook_enter(uint64_t function, uint64_t call_site)
{
	struct thread *self = current_thread;
	struct shadow_frame *top = self->top;

	/* A callee's frame lies deeper than its caller's, or is the same if it was inlined. */
	if (unlikely(CALLER_SP + (call_site != top->call_site) > top->sp) ||
	    unlikely(top + 1 >= self->limit)) {
		enter_slowly(function, call_site);
		return;
	}

	struct counter_row *arc = counters_peek(self, function, top->function);

	if (unlikely(!arc)) {
		enter_displaced(function, call_site);
		return;
	}
	arc->count++;
	if (!stack_try_push(self, top, function, CALLER_SP, call_site))
		push_again(function, call_site);
}

static NOINLINE void exit_slowly(struct thread *self, uint64_t function)
{
	struct shadow_frame *frame = self->top;

	if (frame->function == FUNCTION_OVERFLOW && frame > self->base) {
		if (self->frames_skipped-- <= 1)
			stack_pop_to(self, frame - 1);
		return;
	}
	for (; frame > self->base && self->top - frame < EXIT_SEARCH_FRAMES; frame--) {
		if (frame->function == function) {
			stack_pop_to(self, frame - 1);
			return;
		}
	}
}

FAST_PATH void hook_exit(void *function, void *call_site)
{
	struct thread *self = current_thread;
	struct shadow_frame *top = self->top;

	(void)call_site;
	if (likely(top->function == (uint64_t)function))
		stack_pop_to(self, top - 1);
	else
		exit_slowly(self, (uint64_t)function);
}
