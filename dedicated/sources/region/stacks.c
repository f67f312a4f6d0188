#include "dedicated/sources/region/stacks.h"

#include "dedicated/sources/region/catalog.h"
#include "dedicated/sources/region/paths.h"
#include "dedicated/sources/region/transitions.h"
#include "dedicated/sources/region/waits.h"

static enum known_frame kind_of(const struct shadow_frame *frame)
{
	/* A coroutine's first frame stands for no native one. */
	if (!frame->function || frame->entry == BARRIER_ENTRY)
		return KNOWN_NONE;
	if (frame->function & (FUNCTION_REGION | FUNCTION_TASK))
		return KNOWN_BODY;
	return frame->function & FUNCTION_FLAGS ? KNOWN_OTHER : KNOWN_FUNCTION;
}

static struct known_stack known_under(const struct slot *slot, const struct shadow_frame *top)
{
	enum known_frame frame = kind_of(top);

	return (struct known_stack){
		.bottom = LOAD(slot->stack_bottom),
		.top = LOAD(slot->stack_top),
		.has_switched_stacks = LOAD(slot->has_switched_stacks),
		.frame = frame,
		.frame_sp = top->sp,
		.body = frame == KNOWN_BODY ? top->function & ~FUNCTION_FLAGS : 0,
	};
}

static const uint8_t *shared_bytes(const struct reader *reader, struct stack_copy copy)
{
	size_t bytes = (size_t)copy.top_bytes + copy.root_bytes;

	return bytes <= MAX_CAPTURE_BYTES ? reader_at(reader, copy.page, bytes) : NULL;
}

static void describe_capture(struct reader *reader, struct source_thread thread,
			     const struct slot *slot, const struct capture *capture,
			     struct stack_capture *opened)
{
	struct held_object held[MAX_HELD];
	uint32_t held_count = read_held(capture->held, held);
	int32_t path = path_node(reader, slot, capture->top.path);
	code_t function = function_code(reader, capture->top.function);

	/* The thread has left a stack that was never seen, perhaps for one that ends alike. */
	if (!path_is_known(reader, capture->top.path))
		return;
	/* The path was cut short, so the tail's own function is not in it. */
	if (function && (path < 0 || node_at(reader->facts, path)->code != function))
		return;
	opened->stack = (struct native_stack){
		.space = &reader->space,
		.memory_id = thread.memory_id,
		.pc = capture->pc,
		.sp = capture->sp,
		.fp = capture->fp,
		.lr = capture->lr,
		.known = known_under(slot, &capture->top),
		.parts = capture->stack,
		.bytes = shared_bytes(reader, capture->stack),
	};
	opened->registers = capture->registers;
	opened->view = reader->space.view;
	opened->time_ns = capture->time_ns;
	opened->sample.phase = phase_of(reader, &capture->transition);
	opened->sample.seen =
		(struct seen_stack){{path, -1, held_list(reader, held, held_count)},
				    .holdings = holdings_of(reader, held, held_count)};
}

bool stacks_open_capture(struct source *source, struct source_thread thread,
			 struct stack_capture *opened)
{
	struct reader *reader = reader_of(source);
	const struct slot *slot = reader_slot(reader, thread.slot);

	/* Acquire: take_capture() marks it as full last. */
	if (!slot || !LOAD_ACQUIRE(slot->capture.full))
		return false;

	struct capture capture = slot->capture;
	bool is_working = !capture.transition.object_class;

	*opened = (struct stack_capture){.sample.seen.where = {-1, -1, -1}};
	catalog_look_at(reader, capture.time_ns);
	/* It may be from the thread that had the slot before. */
	if (is_working && capture.time_ns >= LOAD(slot->identity.start_ns))
		describe_capture(reader, thread, slot, &capture, opened);
	catalog_look_at(reader, UINT64_MAX);
	return true;
}

void stacks_close_capture(struct source *source, struct source_thread thread)
{
	struct slot *slot = reader_slot(reader_of(source), thread.slot);

	/* Release: take_capture() leaves a full capture alone until it is cleared. */
	if (slot)
		STORE_RELEASE(slot->capture.full, 0);
}

void stacks_describe(struct source *source, struct source_thread thread,
		     const struct observation *seen, struct known_stack *known)
{
	const struct slot *slot = reader_slot(reader_of(source), thread.slot);
	struct shadow_frame top;

	if (!slot)
		return;
	if (!path_find_frame(reader_of(source), slot, seen->progress.place, &top))
		top = (struct shadow_frame){0};
	*known = known_under(slot, &top);
}

static void stand_at(struct native_stack *stack, struct caller caller)
{
	stack->pc = caller.pc;
	stack->sp = caller.sp;
	stack->fp = caller.fp;
	stack->pc_is_return = true;
}

static bool read_present_wait(struct reader *reader, struct source_thread thread,
			      const struct slot *slot, const struct observation *seen,
			      struct native_stack *stack)
{
	uint64_t serial = seen->progress.serial;
	struct caller caller = slot->waiter;
	struct transition wait;

	if (transition_latest(slot) != serial || !transition_read(slot, serial, &wait) ||
	    !is_caller_of(&caller, &wait, LOAD(slot->stack_top)))
		return false;
	stand_at(stack, caller);
	stacks_describe(&reader->source, thread, seen, &stack->known);
	if (native_read(stack))
		return transition_latest(slot) == serial;
	source_note_refusal(&reader->source);
	return false;
}

static bool read_ended_wait(struct reader *reader, const struct slot *slot,
			    const struct observation *seen, struct native_stack *stack)
{
	/* Acquire, twice: stack_copy_ending_wait() clears the serial first and sets it last. */
	if (LOAD_ACQUIRE(slot->ended_wait.serial) != seen->progress.serial)
		return false;

	struct ended_wait wait = slot->ended_wait;

	stack->parts = wait.stack;
	stack->bytes = shared_bytes(reader, wait.stack);
	if (!stack->bytes)
		return false;
	native_keep(stack);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (LOAD(slot->ended_wait.serial) != seen->progress.serial)
		return false;
	/* A task that interrupts a wait has its frame before the wait is seen to end. */
	if (wait.top.path != seen->progress.place &&
	    !path_find_frame(reader, slot, seen->progress.place, &wait.top))
		return false;
	stand_at(stack, wait.caller);
	stack->known = known_under(slot, &wait.top);
	return true;
}

bool stacks_read_wait(struct source *source, struct source_thread thread,
		      const struct observation *seen, int32_t *tail)
{
	struct reader *reader = reader_of(source);
	const struct slot *slot = reader_slot(reader, thread.slot);
	struct native_stack stack = {.space = &reader->space, .memory_id = thread.memory_id};

	if (!slot || (!read_present_wait(reader, thread, slot, seen, &stack) &&
		      !read_ended_wait(reader, slot, seen, &stack)))
		return false;
	*tail = native_unwind(&stack);
	return true;
}
