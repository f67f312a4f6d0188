#include "lib/runtime/coroutines.h"

#include "lib/runtime/stack_copy.h"

#define PARKED_BITS 17
/* Of a coroutine, innermost first. Each switch copies them. */
#define MOST_PARKED_FRAMES 128
/* An exit hook knows only its function, so those after a switch can pop the other stack's frames.
 */
#define MOST_MISPOPPED 8
#define MOST_INLINED 255

/*
 * Any thread may resume a coroutine, so all share one table, in which a frame may overwrite
 * another. Relaxed throughout: `check` exposes a torn copy, and the program orders the coroutine's
 * moves.
 */
struct parked_frame {
	uint64_t key; /* its sp, and its position among the frames that share that */
	uint64_t function;
	uint64_t entry;
	uint64_t caller_key; /* 0 if it is the coroutine's first */
	uint64_t has_inlined;
	uint64_t check;
};

#define KEY(sp, position) ((sp) << 8 | (position))
#define KEY_SP(key) ((key) >> 8)
#define KEY_POSITION(key) ((key)&MOST_INLINED)
/* No frame has it. */
#define UNKNOWN_KEY 1

static void *parked_frames;

static struct parked_frame *place_of(struct parked_frame *table, uint64_t key)
{
	return &table[hash_step(hash_step(0, key), 0) >> (64 - PARKED_BITS)];
}

static uint64_t check_of(const struct parked_frame *frame)
{
	return hash_step(hash_step(hash_step(frame->key + frame->has_inlined, frame->function),
				   frame->entry),
			 frame->caller_key);
}

static bool read_parked(uint64_t key, struct parked_frame *frame)
{
	struct parked_frame *table = LOAD(parked_frames);

	if (!table)
		return false;
	*frame = *(volatile struct parked_frame *)place_of(table, key);
	return frame->key == key && frame->check == check_of(frame);
}

static bool follows_in_chain(const struct thread *self, const struct shadow_frame *frame)
{
	return frame <= self->limit && frame->function && !(frame->function & FUNCTION_FLAGS) &&
	       frame->path == path_step(frame[-1].path, frame->function);
}

static uint64_t park_frame(struct parked_frame *table, const struct shadow_frame *frame,
			   uint64_t caller_key, bool has_inlined)
{
	struct parked_frame parked = {
		.key = KEY_SP(caller_key) == frame->sp ? caller_key + 1 : KEY(frame->sp, 0),
		.function = frame->function,
		.entry = frame->entry,
		.caller_key = caller_key,
		.has_inlined = has_inlined,
	};

	if (frame->function & FUNCTION_FLAGS)
		return UNKNOWN_KEY;
	parked.check = check_of(&parked);
	*(volatile struct parked_frame *)place_of(table, parked.key) = parked;
	return parked.key;
}

/* Parks the frames from `first` to the top, and those beyond it that may have been mispopped. */
static void park(const struct thread *self, const struct shadow_frame *first)
{
	const struct shadow_frame *top = local.top;
	const struct shadow_frame *frame = first;
	struct parked_frame *table =
		first > top ? NULL : memory_map_once(&parked_frames, sizeof(*table) << PARKED_BITS);
	uint64_t key = 0;

	if (!table)
		return;
	if (top - first >= MOST_PARKED_FRAMES) {
		key = UNKNOWN_KEY;
		for (frame = top - MOST_PARKED_FRAMES + 1;
		     frame < top && frame->sp == frame[-1].sp;)
			frame++;
	}
	for (; frame <= top; frame++)
		key = park_frame(table, frame, key, frame < top && frame[1].sp == frame->sp);
	for (; frame <= top + MOST_MISPOPPED && follows_in_chain(self, frame); frame++) {
		if (frame->sp < frame[-1].sp)
			key = park_frame(table, frame, key, false);
	}
}

uint64_t find_return_address(const struct thread *self, uint64_t from, uint64_t to,
			     uint32_t call_site, uint64_t readable)
{
	for (uint64_t at = from & ~7ULL; at < to; at += sizeof(uint64_t)) {
		if ((at ^ readable) >= SMALLEST_PAGE_BYTES) {
			if (!thread_owns_stack(self, at) && !word_is_readable(at))
				return 0;
			readable = at;
		}
		if ((uint32_t) * (const uint64_t *)at == call_site)
			return at;
	}
	return 0;
}

/* The low half of a frame's return address. See frame_entry(); a hook lies near its function. */
static uint32_t call_site_of(uint64_t function, uint64_t entry)
{
	return (entry >> 32) - (function >> 32);
}

/* A stack is used again, and a coroutine runs on unseen. A live frame has its return address. */
static bool is_live(const struct thread *self, const struct parked_frame *frame, uint64_t sp)
{
	uint64_t low = KEY_SP(frame->key);
	uint64_t high = KEY_SP(frame->caller_key) ?: low + FRAME_SEARCH_BYTES;
	uint32_t call_site = call_site_of(frame->function, frame->entry);

	if (KEY_POSITION(frame->key))
		return true;
	/* After a direct call it ends the frame, however large that is. */
	if (KEY_SP(frame->caller_key) > low &&
	    find_return_address(self, high - sizeof(uint64_t), high, call_site, sp))
		return true;
	return high - low <= FRAME_SEARCH_BYTES &&
	       find_return_address(self, low, high, call_site, sp);
}

/* Two coroutines' first functions share their return address too, but have their own hooks. */
static bool is_inlined_in(const struct position *call, uint64_t host, uint64_t host_entry)
{
	return entries_share_call(call->entry, host_entry) && call->entry != host_entry &&
	       call->hook_site - host <= call->hook_site - call->function;
}

/* The innermost parked frame of the function that the thread is in or is calling from; or 0. */
static uint64_t find_parked(const struct thread *self, const struct position *position)
{
	struct parked_frame frame;
	bool is_found =
		read_parked(KEY(position->sp, 0), &frame) &&
		(!position->function || is_inlined_in(position, frame.function, frame.entry));

	if (!is_found && position->caller_sp != position->sp)
		is_found = read_parked(KEY(position->caller_sp, 0), &frame);
	if (!is_found || !is_live(self, &frame, position->sp))
		return 0;
	while (frame.has_inlined) {
		if (!read_parked(frame.key + 1, &frame))
			return 0;
	}
	return frame.key;
}

static void push(struct thread *self, uint64_t function, uint64_t sp, uint64_t entry)
{
	if (stack_reserve(self))
		stack_push_frame(local.top, function, sp, entry);
}

static void enter_coroutine(struct thread *self, const struct position *position)
{
	uint32_t places[MOST_PARKED_FRAMES];
	struct parked_frame *table = LOAD(parked_frames);
	struct parked_frame frame = {0};
	uint64_t key = find_parked(self, position);
	size_t count = 0;
	size_t live = 0;

	for (; key && count < MOST_PARKED_FRAMES && read_parked(key, &frame) &&
	       is_live(self, &frame, position->sp);
	     key = frame.caller_key) {
		places[count++] = place_of(table, key) - table;
		live = KEY_POSITION(key) ? live : count;
	}
	STORE(self->slot->has_switched_stacks, true);
	push(self, FUNCTION_ORIGIN | self->origin, position->sp, BARRIER_ENTRY);
	self->barrier_depth = stack_depth(self);
	if (key && live)
		push(self, FUNCTION_OVERFLOW, KEY_SP(table[places[live - 1]].key), 0);
	while (live-- > 0) {
		frame = *(volatile struct parked_frame *)&table[places[live]];
		if (frame.check == check_of(&frame) && KEY_SP(frame.key) >= position->sp)
			push(self, frame.function, KEY_SP(frame.key), frame.entry);
	}
}

/* A coroutine's stack may be a local array of one of the thread's own frames, up to `last`. */
static bool is_on_own_stack(const struct thread *self, const struct shadow_frame *last,
			    const struct position *position)
{
	if (!thread_owns_stack(self, position->sp))
		return false;
	if (last->sp >= position->sp)
		return true;
	while (last[-1].sp < position->sp)
		last--;

	uint64_t end = last[-1].sp < self->stack_high ? last[-1].sp : self->stack_high;
	uint64_t from = end - SAME_STACK_BYTES;

	return end - last->sp <= SAME_STACK_BYTES || (last->function & FUNCTION_FLAGS) ||
	       !find_return_address(self, from > position->caller_sp ? from : position->caller_sp,
				    end, call_site_of(last->function, last->entry), position->sp);
}

/* The last of the thread's own frames. */
static struct shadow_frame *last_at_home(const struct thread *self)
{
	struct shadow_frame *floor = stack_floor(self);
	struct shadow_frame *last = local.top;

	if (floor > self->base)
		return floor - 1;
	while (last > self->base && !thread_owns_stack(self, last->sp) &&
	       !(last->function & FUNCTION_FLAGS))
		last--;
	return last;
}

static bool continues_top(const struct shadow_frame *first, const struct position *position)
{
	const struct shadow_frame *top = local.top;

	return first <= top &&
	       (position->caller_sp == top->sp ||
		(position->sp <= first->sp && position->sp + SAME_STACK_BYTES >= top->sp));
}

/* Of inlined calls, the stack pointer cannot tell that they were over when a switch was noticed. */
static void pop_ended_calls(const struct thread *self, const struct position *position,
			    const uint64_t *mispopped, size_t count)
{
	struct shadow_frame *floor = stack_floor(self);
	struct shadow_frame *top = local.top;
	size_t inlined = 0;

	while (top > floor && top->sp < position->sp)
		top--;
	while (top > floor && call_overlaps(position, top))
		top--;
	while (inlined < count && top - inlined > floor + 1 && (top - inlined)[-1].sp == top->sp)
		inlined++;
	for (; inlined > 0; inlined--) {
		size_t same = 0;

		while (same < inlined && (top - inlined)[same + 1].function == mispopped[same])
			same++;
		if (same == inlined)
			break;
	}
	stack_pop_to(top - inlined);
}

/* A coroutine that ended without returning has left its frames to the next on its stack. */
static void drop_predecessor(struct shadow_frame *first, const struct position *position)
{
	if (position->function && first->sp < position->caller_sp &&
	    !is_inlined_in(position, first->function, first->entry))
		stack_pop_to(first - 1);
}

bool coroutines_follow(struct thread *self, const struct position *position)
{
	struct shadow_frame *top = local.top;
	struct shadow_frame *floor = stack_floor(self);

	/* A thread's own stack may reach beyond the bounds that are known. */
	if (floor == self->base && top->sp >= position->sp &&
	    (position->caller_sp == top->sp || top->sp - position->sp <= SAME_STACK_BYTES))
		return false;

	struct shadow_frame *home = last_at_home(self);
	struct shadow_frame *first = floor > self->base ? floor + 1 : home + 1;

	if (continues_top(first, position)) {
		drop_predecessor(first, position);
		return false;
	}

	bool is_home = is_on_own_stack(self, home, position);
	uint64_t mispopped[MOST_MISPOPPED];
	size_t count = 0;

	if (is_home && home == top)
		return false;
	for (; count < MOST_MISPOPPED && follows_in_chain(self, top + count + 1); count++)
		mispopped[count] = top[count + 1].function;
	park(self, first);
	stack_pop_to(home);
	if (!is_home)
		enter_coroutine(self, position);
	if (position->function)
		pop_ended_calls(self, position, mispopped, count);
	return true;
}
