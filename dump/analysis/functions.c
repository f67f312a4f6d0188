#include "dump/analysis/functions.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

static struct times times_of_activity(const struct weights *weights, int32_t activity)
{
	const struct activity_weight *weight = &weights->activities[activity];
	struct times times = {
		.normalized_ns = weight->normalized_ns,
		.wait_ns = activity_metric(weights, activity, METRIC_WAIT),
		.blame_ns = weight->blame_ns,
	};

	times.state_ns[weights->profile->activities.items[activity].state] = weight->during.time_ns;
	for (int level = 0; level < LEVEL_COUNT; level++)
		times.level_ns[level] = weight->level_ns[level];
	return times;
}

static void times_add(struct times *sum, const struct times *part)
{
	sum->normalized_ns += part->normalized_ns;
	sum->wait_ns += part->wait_ns;
	sum->blame_ns += part->blame_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_ns[state] += part->state_ns[state];
	for (int level = 0; level < LEVEL_COUNT; level++)
		sum->level_ns[level] += part->level_ns[level];
}

static bool has_weight(const struct weights *weights, int32_t activity)
{
	return weights->activities[activity].during.time_ns > 0 ||
	       weights->activities[activity].blame_ns > 0;
}

struct function_sum {
	struct function_row row;
	struct parallelism waiting;
	int32_t visitor; /* 1 + the last activity added, so that recursion counts once */
};

/* `sums[-1]` is the unknown function. */
static void add_activity(struct function_sum *sums, const struct weights *weights, int32_t index,
			 struct stack *stack)
{
	const struct profile *profile = weights->profile;
	const struct activity *activity = &profile->activities.items[index];
	struct times times = times_of_activity(weights, index);
	int32_t leaf = location_function(profile, activity_leaf(profile, activity));
	int32_t culprit = location_function(profile, activity_culprit(profile, activity));

	stack_of_activity(stack, profile, activity);
	FOR_EACH (frame, &stack->frames) {
		if (frame->kind != FRAME_CODE || sums[frame->index].visitor == index + 1)
			continue;
		struct function_sum *sum = &sums[frame->index];

		sum->visitor = index + 1;
		times_add(&sum->row.total, &times);
		parallelism_add(&sum->row.parallelism, &weights->activities[index].running);
		parallelism_add(&sum->waiting, &weights->activities[index].during);
	}
	sums[culprit].row.self.blame_ns += times.blame_ns;
	times.blame_ns = 0;
	times_add(&sums[activity->state == STATE_BUSY ? leaf : culprit].row.self, &times);
}

/* A function with no calls at all was not instrumented; in one stage it may well have none. */
static void count_calls(struct function_sum *sums, const struct view *view)
{
	if (!view->exact || view->filters_samples)
		return;
	FOR_EACH (stage, &view->profile->stages)
		FOR_EACH (arc, &stage->arcs)
			sums[arc->callee].row.calls = 0;
	FOR_EACH_EXACT_STAGE (stage, view)
		FOR_EACH (arc, &stage->arcs)
			sums[arc->callee].row.calls += (double)arc->calls;
}

function_table functions_tabulate(const struct view *view, const struct weights *weights)
{
	int32_t count = (int32_t)view->profile->functions.count;
	struct function_sum *storage = xcalloc((size_t)count + 1, sizeof(*storage));
	struct function_sum *sums = storage + 1;
	struct stack stack = {0};
	function_table table = {0};

	for (int32_t i = PROFILE_NONE; i < count; i++)
		sums[i].row = (struct function_row){.function = i, .calls = NAN};
	count_calls(sums, view);
	for (int32_t i = 0; i < (int32_t)view->profile->activities.count; i++)
		if (has_weight(weights, i))
			add_activity(sums, weights, i, &stack);
	for (struct function_sum *sum = storage; sum < sums + count; sum++) {
		if (sum->row.parallelism.time_ns == 0)
			sum->row.parallelism = sum->waiting;
		if (sum->visitor || sum->row.calls > 0)
			VECTOR_PUSH(&table, sum->row);
	}
	RANK_BY(&table, total.wait_ns);
	RANK_BY(&table, total.normalized_ns);
	RANK_BY(&table, self.normalized_ns);
	free(stack.frames.items);
	free(storage);
	return table;
}

/* A node is an arc from nowhere. */
struct arc_key {
	int32_t caller, callee;
};

struct arc_sum {
	struct times total;
	double calls;
	int32_t visitor;
};

static void add_to_arc(struct intern *arcs, struct arc_key key, int32_t activity,
		       const struct times *times)
{
	struct arc_sum *sum = intern_entry(arcs, &key, sizeof(key));

	if (sum->visitor != activity + 1)
		times_add(&sum->total, times);
	sum->visitor = activity + 1;
}

static void add_sampled_arcs(struct intern *arcs, const struct weights *weights)
{
	const struct profile *profile = weights->profile;
	struct stack stack = {0};

	for (int32_t i = 0; i < (int32_t)profile->activities.count; i++) {
		struct times times = times_of_activity(weights, i);
		int32_t caller = PROFILE_NONE;

		if (!has_weight(weights, i))
			continue;
		stack_of_activity(&stack, profile, &profile->activities.items[i]);
		FOR_EACH (frame, &stack.frames) {
			int32_t callee = frame_id(profile, *frame);

			add_to_arc(arcs, (struct arc_key){PROFILE_NONE, callee}, i, &times);
			add_to_arc(arcs, (struct arc_key){caller, callee}, i, &times);
			caller = callee;
		}
	}
	free(stack.frames.items);
}

static void add_counted_arcs(struct intern *arcs, const struct view *view)
{
	FOR_EACH_EXACT_STAGE (stage, view) {
		FOR_EACH (arc, &stage->arcs) {
			struct arc_key key = {
				frame_id(view->profile, (struct frame){.index = arc->caller}),
				frame_id(view->profile, (struct frame){.index = arc->callee}),
			};

			if (arc->caller >= 0 && !view->filters_samples)
				((struct arc_sum *)intern_entry(arcs, &key, sizeof(key)))->calls +=
					(double)arc->calls;
		}
	}
}

struct call_graph call_graph_build(const struct view *view, const struct weights *weights)
{
	struct intern arcs = INTERN_WITH(struct arc_sum);
	struct call_graph graph = {0};

	add_sampled_arcs(&arcs, weights);
	add_counted_arcs(&arcs, view);
	for (int32_t id = 0; id < (int32_t)arcs.count; id++) {
		const struct arc_key *key = intern_key(&arcs, id);
		const struct arc_sum *sum = intern_value(&arcs, id);
		struct frame callee = frame_from_id(view->profile, key->callee);

		if (key->caller < 0)
			VECTOR_PUSH(&graph.nodes, {callee, sum->total});
		else
			VECTOR_PUSH(&graph.arcs, {frame_from_id(view->profile, key->caller), callee,
						  sum->calls > 0 ? sum->calls : NAN, sum->total});
	}
	intern_clear(&arcs);
	RANK_BY(&graph.nodes, total.normalized_ns);
	RANK_BY(&graph.arcs, total.normalized_ns);
	return graph;
}

void call_graph_free(struct call_graph *graph)
{
	free(graph->nodes.items);
	free(graph->arcs.items);
}
