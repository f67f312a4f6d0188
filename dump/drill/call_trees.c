/*
 * The top-down and bottom-up trees. The distinct paths are sorted, so that a row is a range of
 * them, and only the rows that are kept take memory.
 */
#include "dump/drill/tree.h"

#include <stdlib.h>

/* A step is twice a node, plus this if the node called itself. Waits come after the frames. */
#define RECURSIVE 1

struct frame_path {
	const int32_t *steps;
	size_t length;
	struct cost cost;
};

struct forest {
	const struct profile *profile;
	bool bottom_up;
	struct intern waits, distinct;
	struct frame_path *paths;
};

static void add_step(index_list *steps, int32_t node)
{
	if (steps->count > 0 && steps->items[steps->count - 1] / 2 == node)
		steps->items[steps->count - 1] |= RECURSIVE;
	else
		VECTOR_PUSH(steps, 2 * node);
}

static void reverse(index_list *steps)
{
	for (size_t i = 0; i < steps->count / 2; i++) {
		int32_t step = steps->items[i];

		steps->items[i] = steps->items[steps->count - 1 - i];
		steps->items[steps->count - 1 - i] = step;
	}
}

/* Self time is a function's, though the function may have taken a lock since it was called. */
static void end_in_function(struct stack *stack, bool bottom_up)
{
	size_t end = stack->frames.count;

	while (stack->frames.items[end - 1].kind != FRAME_CODE)
		end--;
	if (bottom_up)
		stack->frames.count = end;
	else if (end < stack->frames.count)
		VECTOR_PUSH(&stack->frames, stack->frames.items[end - 1]);
}

static void trace(struct forest *forest, const struct activity *activity, struct stack *stack,
		  index_list *steps)
{
	const struct profile *profile = forest->profile;

	stack_for_tree(stack, profile, activity);
	if (activity_runs(activity))
		end_in_function(stack, forest->bottom_up);
	steps->count = 0;
	FOR_EACH (frame, &stack->frames)
		add_step(steps, frame_id(profile, *frame));
	if (!activity_runs(activity)) {
		struct wait_leaf wait = wait_leaf_of(profile, activity);

		add_step(steps, (int32_t)frame_id_count(profile) +
					intern_add(&forest->waits, &wait, sizeof(wait), NULL));
	}
	if (forest->bottom_up)
		reverse(steps);
}

static int compare_paths(const void *left, const void *right)
{
	const struct frame_path *a = left;
	const struct frame_path *b = right;

	for (size_t i = 0; i < a->length && i < b->length; i++)
		if (a->steps[i] / 2 != b->steps[i] / 2)
			return a->steps[i] < b->steps[i] ? -1 : 1;
	return (a->length > b->length) - (a->length < b->length);
}

static struct branch plant(struct forest *forest, const weighed_list *stacks)
{
	struct branch root = {.row.depth = -1};
	struct stack stack = {0};
	index_list steps = {0};

	FOR_EACH (weighed, stacks) {
		trace(forest, &weighed->activity, &stack, &steps);
		cost_add(
			intern_entry(&forest->distinct, steps.items, steps.count * sizeof(int32_t)),
			&weighed->cost);
		cost_add(&root.row.total, &weighed->cost);
	}
	root.end = forest->distinct.count;
	forest->paths = xcalloc(root.end, sizeof(*forest->paths));
	for (int32_t id = 0; id < (int32_t)root.end; id++)
		forest->paths[id] = (struct frame_path){
			intern_key(&forest->distinct, id),
			intern_key_bytes(&forest->distinct, id) / sizeof(int32_t),
			*(struct cost *)intern_value(&forest->distinct, id)};
	qsort(forest->paths, root.end, sizeof(*forest->paths), compare_paths);
	free(stack.frames.items);
	free(steps.items);
	return root;
}

static struct tree_row row_of_node(const struct forest *forest, int32_t node)
{
	int32_t wait = node - (int32_t)frame_id_count(forest->profile);

	if (wait < 0)
		return (struct tree_row){ROW_FRAME, .frame = frame_from_id(forest->profile, node)};
	return (struct tree_row){
		ROW_WAIT, .wait = *(const struct wait_leaf *)intern_key(&forest->waits, wait)};
}

static void expand(const void *source, const struct branch *branch, branch_list *children)
{
	const struct forest *forest = source;
	size_t depth = (size_t)branch->row.depth + 1;
	int32_t node = PROFILE_NONE;

	for (size_t i = branch->first; i < branch->end; i++) {
		const struct frame_path *path = &forest->paths[i];

		if (path->length <= depth)
			continue;
		if (path->steps[depth] / 2 != node) {
			node = path->steps[depth] / 2;
			VECTOR_PUSH(children, {row_of_node(forest, node), i, i});
		}
		struct branch *child = &children->items[children->count - 1];

		child->end = i + 1;
		child->row.recursive |= path->steps[depth] & RECURSIVE;
		cost_add(&child->row.total, &path->cost);
		if (forest->bottom_up ? depth == 0 : path->length == depth + 1)
			cost_add(&child->row.self, &path->cost);
	}
}

static struct tree build(const struct analysis *analysis, const struct tree_options *options,
			 bool bottom_up)
{
	struct forest forest = {analysis->profile, bottom_up, .distinct = INTERN_WITH(struct cost)};
	weighed_list stacks = weigh_stacks(&options->weighing, analysis->view, &analysis->weights);
	struct branch root = plant(&forest, &stacks);
	struct tree tree = tree_grow(analysis, options, root, expand, &forest);

	free(stacks.items);
	free(forest.paths);
	intern_clear(&forest.distinct);
	intern_clear(&forest.waits);
	return tree;
}

struct tree tree_top_down(const struct analysis *analysis, const struct tree_options *options)
{
	return build(analysis, options, false);
}

struct tree tree_bottom_up(const struct analysis *analysis, const struct tree_options *options)
{
	return build(analysis, options, true);
}
