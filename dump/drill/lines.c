#include "dump/drill/lines.h"

#include "dump/analysis/ranking.h"

#include <stdlib.h>

/* Where a row is, and the last stack that was added to it, so that recursion counts once. */
struct slot {
	size_t place;
	const struct weighed_stack *visitor;
};

struct tally {
	const struct profile *profile;
	struct annotations annotations;
	struct intern slots;
	const struct weighed_stack *weighed;
};

/* Finds a row's place, which is `count` if it is new. Returns whether the stack is new to it. */
static bool visit(struct tally *tally, const int32_t *key, size_t length, size_t count,
		  size_t *place)
{
	bool added;
	int32_t id = intern_add(&tally->slots, key, length * sizeof(*key), &added);
	struct slot *slot = intern_value(&tally->slots, id);
	bool first_time = slot->visitor != tally->weighed;

	if (added)
		slot->place = count;
	slot->visitor = tally->weighed;
	*place = slot->place;
	return first_time;
}

static void add_callee(struct tally *tally, int32_t function, struct line_row *row,
		       struct line_callee callee)
{
	int32_t key[] = {function,           row->file,         row->line,
			 callee.is_wait,     callee.function,   (int32_t)callee.wait.type,
			 callee.wait.object, callee.wait.target};
	size_t place;

	if (!visit(tally, key, ARRAY_LENGTH(key), row->callees.count, &place))
		return;
	if (place == row->callees.count)
		VECTOR_PUSH(&row->callees, callee);
	cost_add(&row->callees.items[place].total, &tally->weighed->cost);
}

/* `callee` is the next function on the stack, or NULL. */
static void add_frame(struct tally *tally, const struct frame *frame, const struct frame *callee)
{
	const struct profile *profile = tally->profile;
	const struct location *location = &profile->locations.items[frame->location];
	const struct activity *activity = &tally->weighed->activity;
	const struct cost *cost = &tally->weighed->cost;
	int32_t key[] = {frame->index, location->line > 0 ? location->file : PROFILE_NONE,
			 location->line > 0 ? location->line : 0};
	size_t place;
	bool is_new = visit(tally, key, 1, tally->annotations.functions.count, &place);

	if (place == tally->annotations.functions.count)
		VECTOR_PUSH(&tally->annotations.functions, {.function = frame->index});
	struct annotation *function = &tally->annotations.functions.items[place];

	if (is_new)
		cost_add(&function->total, cost);
	is_new = visit(tally, key, ARRAY_LENGTH(key), function->lines.count, &place);
	if (place == function->lines.count)
		VECTOR_PUSH(&function->lines, {.file = key[1], .line = key[2]});
	struct line_row *row = &function->lines.items[place];

	if (is_new)
		cost_add(&row->total, cost);
	if (callee) {
		add_callee(tally, frame->index, row,
			   (struct line_callee){.function = callee->index});
		return;
	}
	cost_add(&row->self, cost);
	cost_add(&function->self, cost);
	if (!activity_runs(activity))
		add_callee(tally, frame->index, row,
			   (struct line_callee){true, .wait = wait_leaf_of(profile, activity)});
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_row *a = left;
	const struct line_row *b = right;

	return a->file != b->file ? a->file - b->file : a->line - b->line;
}

static void put_in_order(struct annotations *annotations)
{
	RANK_BY(&annotations->functions, total.weight);
	FOR_EACH (function, &annotations->functions) {
		qsort(function->lines.items, function->lines.count, sizeof(struct line_row),
		      compare_lines);
		FOR_EACH (row, &function->lines) {
			RANK_BY(&row->callees, total.wait_ns);
			RANK_BY(&row->callees, total.weight);
		}
	}
}

struct annotations lines_tabulate(const struct profile *profile, const weighed_list *stacks,
				  const bool *wanted)
{
	struct tally tally = {profile, .slots = INTERN_WITH(struct slot)};
	struct stack stack = {0};

	FOR_EACH (weighed, stacks) {
		const struct frame *callee = NULL;

		tally.weighed = weighed;
		tally.annotations.whole += weighed->cost.weight;
		stack_for_tree(&stack, profile, &weighed->activity);
		for (size_t i = stack.frames.count; i-- > 0;) {
			const struct frame *frame = &stack.frames.items[i];

			if (frame->kind != FRAME_CODE)
				continue;
			if (frame->index >= 0 && wanted[frame->index])
				add_frame(&tally, frame, callee);
			callee = frame;
		}
	}
	put_in_order(&tally.annotations);
	free(stack.frames.items);
	intern_clear(&tally.slots);
	return tally.annotations;
}

void annotations_free(struct annotations *annotations)
{
	FOR_EACH (function, &annotations->functions) {
		FOR_EACH (row, &function->lines)
			free(row->callees.items);
		free(function->lines.items);
	}
	free(annotations->functions.items);
}

char *line_callee_label(const struct profile *profile, const struct line_callee *callee)
{
	return callee->is_wait ? wait_leaf_label(profile, callee->wait)
			       : xstrdup(function_name(profile, callee->function));
}
