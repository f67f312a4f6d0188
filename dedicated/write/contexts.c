#include "dedicated/write/contexts.h"

#include "dedicated/write/code.h"

#include <stdlib.h>
#include <string.h>

static const struct source_function unknown_frames = {"[unknown]", .role = ROLE_SYSTEM};
static const struct source_function deeper_frames = {"[deeper calls]", .role = ROLE_SYSTEM};
static const struct source_function own_overhead = {"[qprof]", .role = ROLE_QPROF};

struct frame {
	struct context_row row;
	uint32_t depth; /* on the shadow stack, or 0 for a native frame */
};

struct stack {
	VECTOR(struct frame) frames;
	size_t own_start;      /* the first frame after the last thread frame */
	uint32_t shadow_depth; /* since the last origin */
	bool ends_in_shadow;
};

static void push_location(struct stack *stack, int32_t location, uint32_t depth)
{
	VECTOR_PUSH(&stack->frames, {{-1, FRAME_CODE, location, -1}, depth});
}

static int32_t function_of_frame(const struct writer *writer, const struct frame *frame)
{
	return frame->row.kind == FRAME_CODE ? location_at(writer, frame->row.index)->function : -1;
}

static int32_t chain_function(const struct writer *writer, struct chain chain, uint32_t index)
{
	return location_at(writer, writer->chain_items.items[chain.first + index])->function;
}

static void push_chain(const struct writer *writer, struct stack *stack, struct chain chain,
		       uint32_t from)
{
	for (uint32_t i = from; i < chain.count; i++)
		push_location(stack, writer->chain_items.items[chain.first + i], 0);
}

/* If the top shadow frame's function is in the chain, the chain takes over from there. */
static bool merge_with_shadow(const struct writer *writer, struct stack *stack, struct chain chain)
{
	if (!stack->ends_in_shadow)
		return false;

	struct frame *top = &stack->frames.items[stack->frames.count - 1];

	for (uint32_t i = chain.count; i-- > 0;) {
		if (chain_function(writer, chain, i) == function_of_frame(writer, top)) {
			top->row.index = writer->chain_items.items[chain.first + i];
			push_chain(writer, stack, chain, i + 1);
			return true;
		}
	}
	return false;
}

static bool starts_the_thread(const struct writer *writer, const struct stack *stack,
			      struct chain chain)
{
	int32_t function = chain_function(writer, chain, 0);

	if (stack->frames.count != stack->own_start)
		return false;
	if (!stack->own_start)
		return strcmp(source_of(writer, function)->name, "main") == 0;

	const struct group_row *group =
		intern_key(&writer->groups, stack->frames.items[stack->own_start - 1].row.index);

	return group->start == function;
}

static void push_native(struct writer *writer, struct stack *stack, const struct node *node)
{
	struct chain chain = chain_at(writer, node->code);

	if (!chain.count || (node->kind != NODE_NATIVE && merge_with_shadow(writer, stack, chain)))
		return;
	if (node->kind == NODE_LOOSE && !starts_the_thread(writer, stack, chain))
		push_location(stack, invented_location(writer, &unknown_frames), 0);

	/* The shadow stack has an instrumented function's host under another name, or has left it.
	 */
	bool is_known =
		node->kind == NODE_HOST && stack->ends_in_shadow &&
		source_of(writer, chain_function(writer, chain, 0))->role != ROLE_QPROF &&
		source_at(writer, stack->frames.items[stack->frames.count - 1].row.index)->role <
			ROLE_OMP_REGION;

	if (!is_known)
		push_chain(writer, stack, chain, 0);
}

static int32_t last_own_location(const struct writer *writer, const struct stack *stack)
{
	for (size_t i = stack->frames.count; i-- > 0;) {
		const struct context_row *row = &stack->frames.items[i].row;

		if (row->kind == FRAME_CODE && is_own_code(writer, row->index))
			return row->index;
	}
	return -1;
}

/* Every std::thread has one start function, but each kind of callable has its own constructor. */
static uint32_t last_instrumented_code(const struct facts *facts, const struct node *node)
{
	while (node->kind != NODE_FUNCTION && node->parent >= 0)
		node = node_at(facts, node->parent);
	return node->kind == NODE_FUNCTION ? (uint32_t)node->code : 0;
}

static void push_thread(struct writer *writer, struct stack *stack, const struct node *node)
{
	struct group_row group = {node->code ? function_at(writer, node->code) : -1,
				  last_own_location(writer, stack),
				  node->kind == NODE_OPENMP_THREAD, 0};

	if (!group.is_openmp && group.start >= 0 &&
	    source_of(writer, group.start)->role != ROLE_PROGRAM)
		group.variant = last_instrumented_code(writer->facts, node);
	VECTOR_PUSH(&stack->frames, {{-1, FRAME_THREAD,
				      intern_add(&writer->groups, &group, sizeof(group), NULL), -1},
				     0});
	stack->own_start = stack->frames.count;
}

/* An instrumented or outlined function, which may follow native frames that show it already. */
static void push_shadow(struct writer *writer, struct stack *stack, const struct node *node)
{
	int32_t location = node->kind == NODE_OVERFLOW || !node->code
				   ? invented_location(writer, &deeper_frames)
				   : function_location(writer, function_at(writer, node->code));

	/* The origin that the native frames came from is itself a frame of the shadow stack. */
	if (!stack->ends_in_shadow && stack->frames.count)
		stack->shadow_depth = 1;
	push_location(stack, location, ++stack->shadow_depth);
}

static void push_nodes(struct writer *writer, struct stack *stack, int32_t last)
{
	uint32_t count = node_depth(writer->facts, last);
	int32_t *ids = xreallocarray(NULL, count, sizeof(*ids));

	for (uint32_t i = count; i-- > 0; last = node_at(writer->facts, last)->parent)
		ids[i] = last;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = node_at(writer->facts, ids[i]);
		bool is_shadow = node->kind == NODE_FUNCTION || node->kind == NODE_OVERFLOW;

		if (node->kind == NODE_MAY_FAULT)
			continue;
		if (node->kind == NODE_ELSEWHERE)
			stack->frames.count = stack->own_start;
		else if (is_shadow)
			push_shadow(writer, stack, node);
		else if (node->kind == NODE_THREAD || node->kind == NODE_OPENMP_THREAD)
			push_thread(writer, stack, node);
		else
			push_native(writer, stack, node);
		stack->ends_in_shadow = is_shadow;
	}
	free(ids);
}

static bool frame_has_role(const struct writer *writer, const struct frame *frame,
			   enum function_role role)
{
	return frame->row.kind == FRAME_CODE && source_at(writer, frame->row.index)->role == role;
}

static const char *frame_name(const struct writer *writer, const struct frame *frame)
{
	return frame->row.kind == FRAME_CODE ? source_at(writer, frame->row.index)->name : "";
}

/* How many frames the C library's start-up code has before main or a constructor. */
static size_t startup_frames(const struct writer *writer, const struct stack *stack)
{
	const struct frame *frames = stack->frames.items;
	size_t count = 1;

	if (stack->frames.count < 3 || frames[0].depth ||
	    (strncmp(frame_name(writer, &frames[1]), "__libc_start", strlen("__libc_start")) != 0 &&
	     !(frame_has_role(writer, &frames[1], ROLE_QPROF) &&
	       frame_has_role(writer, &frames[2], ROLE_SYSTEM))))
		return 0;
	while (count + 1 < stack->frames.count &&
	       (frame_has_role(writer, &frames[count], ROLE_SYSTEM) ||
		frame_has_role(writer, &frames[count], ROLE_QPROF)))
		count++;
	return count;
}

/* What the library calls for its own sake, rather than on the program's behalf. */
static bool is_overhead_callee(const char *name)
{
	static const char *const parts[] = {"clock_gettime", "vdso",   "dl_iterate_phdr",  "memcpy",
					    "memmove",       "memset", "_pthread_cleanup", "dlsym"};

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		if (strstr(name, parts[i]))
			return true;
	}
	return false;
}

/* A wrapper that calls on is left out. Time in the library itself becomes one frame. */
static size_t tidy_own_frames(struct writer *writer, struct stack *stack, size_t from, size_t *to)
{
	struct frame *frames = stack->frames.items;
	size_t count = stack->frames.count;
	size_t end = from;

	while (end < count && frame_has_role(writer, &frames[end], ROLE_QPROF))
		end++;
	if (end < count && !is_overhead_callee(frame_name(writer, &frames[end])))
		return end;
	frames[(*to)++] =
		(struct frame){{-1, FRAME_CODE, invented_location(writer, &own_overhead), -1}, 0};
	return count;
}

/*
 * clang makes two functions of a region or a task, and its runtime calls them some frames after it
 * has reported them. Returns the kept frame that stands for the same construct, or `kept`.
 */
static size_t earlier_part(const struct writer *writer, const struct frame *frames, size_t kept,
			   const struct frame *frame)
{
	size_t index = kept;

	if (!frame_has_role(writer, frame, ROLE_OMP_REGION))
		return kept;
	while (index && frame_has_role(writer, &frames[index - 1], ROLE_SYSTEM))
		index--;
	if (!index-- || frames[index].row.kind != FRAME_CODE)
		return kept;

	const struct source_function *first = source_at(writer, frames[index].row.index);
	const struct source_function *second = source_at(writer, frame->row.index);
	bool is_its_task = first->role == ROLE_OMP_TASK && first->line &&
			   first->line == second->line && first->file == second->file;

	return is_its_task || strcmp(first->name, second->name) == 0 ? index : kept;
}

static int32_t system_module_of(const struct writer *writer, const struct frame *frame)
{
	if (!frame_has_role(writer, frame, ROLE_SYSTEM))
		return -1;

	const struct function_row *row =
		intern_value(&writer->functions, function_of_frame(writer, frame));

	return row->module;
}

/*
 * A stripped system library's inner functions have no names, so the one that was called stands for
 * them. From glibc 2.41 on, read(), recv() and the like all sleep in the same nameless one.
 */
static size_t without_nameless_top(const struct writer *writer, const struct frame *frames,
				   size_t count)
{
	int32_t module = count ? system_module_of(writer, &frames[count - 1]) : -1;

	for (size_t i = count;
	     module >= 0 && i > 0 && system_module_of(writer, &frames[i - 1]) == module; i--) {
		if (!strstr(frame_name(writer, &frames[i - 1]), "+0x"))
			return i;
	}
	return count;
}

static void tidy(struct writer *writer, struct stack *stack)
{
	struct frame *frames = stack->frames.items;
	size_t kept = 0;

	stack->own_start = 0;
	for (size_t i = startup_frames(writer, stack); i < stack->frames.count;) {
		if (frame_has_role(writer, &frames[i], ROLE_QPROF)) {
			i = tidy_own_frames(writer, stack, i, &kept);
			continue;
		}

		size_t earlier = earlier_part(writer, frames, kept, &frames[i]);

		if (earlier < kept) {
			if (frame_has_role(writer, &frames[earlier], ROLE_OMP_TASK))
				frames[i] = frames[earlier];
			kept = earlier;
		}
		frames[kept++] = frames[i++];
		if (frames[kept - 1].row.kind == FRAME_THREAD)
			stack->own_start = kept;
	}
	stack->frames.count = without_nameless_top(writer, frames, kept);
}

/* Below the function that took it; if that has returned, below the callers it had. */
static size_t place_of_lock(struct writer *writer, const struct stack *stack,
			    const struct held_lock *lock)
{
	struct chain chain = chain_at(writer, lock->site);
	size_t place = stack->frames.count;

	for (size_t i = stack->frames.count; i-- > stack->own_start;) {
		const struct frame *frame = &stack->frames.items[i];

		if (frame->depth > lock->depth)
			continue;
		for (uint32_t k = 0; k < chain.count; k++) {
			if (chain_function(writer, chain, k) == function_of_frame(writer, frame))
				return i + 1;
		}
	}
	while (place > stack->own_start &&
	       frame_has_role(writer, &stack->frames.items[place - 1], ROLE_SYSTEM))
		place--;
	for (size_t i = place; i-- > stack->own_start + 1;) {
		if (stack->frames.items[i].depth && stack->frames.items[i].depth >= lock->depth)
			place = i;
	}
	return place;
}

static void insert_locks(struct writer *writer, struct stack *stack, int32_t held)
{
	const struct held_lock *locks = intern_key(&writer->facts->held, held);
	size_t count = intern_key_bytes(&writer->facts->held, held) / sizeof(*locks);

	for (const struct held_lock *lock = locks; lock < locks + count; lock++) {
		struct frame frame = {{-1, FRAME_HELD, writer->class_objects[lock->object_class],
				       site_at(writer, lock->site)},
				      0};
		size_t place = place_of_lock(writer, stack, lock);

		while (place < stack->frames.count &&
		       stack->frames.items[place].row.kind == FRAME_HELD)
			place++;
		VECTOR_PUSH(&stack->frames, frame);
		memmove(&stack->frames.items[place + 1], &stack->frames.items[place],
			(stack->frames.count - 1 - place) * sizeof(frame));
		stack->frames.items[place] = frame;
	}
}

static struct stack build_stack(struct writer *writer, struct whereabouts where)
{
	struct stack stack = {0};

	push_nodes(writer, &stack, where.path);
	push_nodes(writer, &stack, where.tail);
	/* With no stack of its own, a holder is at least known to have passed its last lock call.
	 */
	if (where.held >= 0 && where.tail < 0 && !stack.ends_in_shadow) {
		const struct held_lock *locks = intern_key(&writer->facts->held, where.held);
		size_t count = intern_key_bytes(&writer->facts->held, where.held) / sizeof(*locks);

		push_native(writer, &stack, &(struct node){-1, NODE_LOOSE, locks[count - 1].site});
	}
	tidy(writer, &stack);
	return stack;
}

int32_t context_of(struct writer *writer, struct whereabouts where)
{
	struct stack stack = build_stack(writer, where);
	int32_t context = -1;

	/* With no frame of its own, a thread's time would fall to the code that created it. */
	if (stack.frames.count && stack.frames.count == stack.own_start) {
		const struct group_row *group = intern_key(
			&writer->groups, stack.frames.items[stack.own_start - 1].row.index);

		push_location(&stack,
			      group->start < 0 ? invented_location(writer, &unknown_frames)
					       : function_location(writer, group->start),
			      0);
	}
	if (where.held >= 0)
		insert_locks(writer, &stack, where.held);
	for (size_t i = 0; i < stack.frames.count; i++) {
		struct context_row row = stack.frames.items[i].row;

		row.parent = context;
		context = intern_add(&writer->contexts, &row, sizeof(row), NULL);
	}
	free(stack.frames.items);
	return context;
}

int32_t group_of(struct writer *writer, const struct thread_facts *thread)
{
	struct stack stack = build_stack(writer, (struct whereabouts){thread->root, -1, -1});
	struct group_row rootless = {-1, thread->is_main ? MAIN_GROUP : FOREIGN_GROUP, false, 0};
	int32_t group = stack.own_start
				? stack.frames.items[stack.own_start - 1].row.index
				: intern_add(&writer->groups, &rootless, sizeof(rootless), NULL);

	free(stack.frames.items);
	return group;
}

int32_t outermost_function(struct writer *writer, struct whereabouts where)
{
	struct stack stack = build_stack(writer, where);
	int32_t function = -1;

	for (size_t i = stack.frames.count; i-- > stack.own_start;) {
		if (is_own_code(writer, stack.frames.items[i].row.index))
			function = function_of_frame(writer, &stack.frames.items[i]);
	}
	free(stack.frames.items);
	return function;
}

void write_contexts(struct writer *writer)
{
	write_array_begin(writer, "contexts");
	for (int32_t i = 0; i < (int32_t)writer->contexts.count; i++) {
		const struct context_row *row = intern_key(&writer->contexts, i);

		write_element(writer, i, JSON_ROW(row->parent, row->kind, row->index, row->site));
	}
	write_array_end(writer);
}
