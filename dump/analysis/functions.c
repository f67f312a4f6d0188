#include "dump/analysis/functions.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

struct times times_of_activity(const struct weights *weights, int32_t activity)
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

void times_add(struct times *sum, const struct times *part)
{
	sum->normalized_ns += part->normalized_ns;
	sum->wait_ns += part->wait_ns;
	sum->blame_ns += part->blame_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_ns[state] += part->state_ns[state];
	for (int level = 0; level < LEVEL_COUNT; level++)
		sum->level_ns[level] += part->level_ns[level];
}

bool activity_has_weight(const struct weights *weights, int32_t activity)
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
	times_add(&sums[activity_runs(activity) ? leaf : culprit].row.self, &times);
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
		if (activity_has_weight(weights, i))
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
	bool indirect;
};

static void add_to_arc(struct intern *arcs, struct arc_key key, int32_t activity,
		       const struct times *times)
{
	struct arc_sum *sum = intern_entry(arcs, &key, sizeof(key));

	if (sum->visitor != activity + 1)
		times_add(&sum->total, times);
	sum->visitor = activity + 1;
}

struct graph_sums {
	struct intern arcs;
	struct intern detours; /* from one instrumented function to the next, past plain ones */
	bool *instrumented;    /* for each frame id */
};

static void add_stack(struct graph_sums *sums, const struct weights *weights, int32_t activity,
		      const struct stack *stack)
{
	struct times times = times_of_activity(weights, activity);
	int32_t previous = PROFILE_NONE;
	int32_t caller = PROFILE_NONE;
	int32_t counted = PROFILE_NONE;

	FOR_EACH (frame, &stack->frames) {
		int32_t callee = frame_id(weights->profile, *frame);

		add_to_arc(&sums->arcs, (struct arc_key){PROFILE_NONE, callee}, activity, &times);
		add_to_arc(&sums->arcs, (struct arc_key){previous, callee}, activity, &times);
		if (frame->kind == FRAME_CODE && caller != previous)
			add_to_arc(&sums->arcs, (struct arc_key){caller, callee}, activity, &times);
		if (sums->instrumented[callee] && counted != caller)
			add_to_arc(&sums->detours, (struct arc_key){counted, callee}, activity,
				   &times);
		previous = callee;
		if (frame->kind != FRAME_HELD)
			caller = callee;
		if (sums->instrumented[callee] || frame->kind == FRAME_THREAD)
			counted = callee;
	}
}

static void add_sampled_arcs(struct graph_sums *sums, const struct weights *weights)
{
	const struct profile *profile = weights->profile;
	struct stack stack = {0};

	FOR_EACH (stage, &profile->stages)
		FOR_EACH (arc, &stage->arcs)
			sums->instrumented[frame_id(profile,
						    (struct frame){.index = arc->callee})] = true;
	for (int32_t i = 0; i < (int32_t)profile->activities.count; i++) {
		if (!activity_has_weight(weights, i))
			continue;
		stack_of_activity(&stack, profile, &profile->activities.items[i]);
		add_stack(sums, weights, i, &stack);
	}
	free(stack.frames.items);
}

static void add_counted_arc(struct graph_sums *sums, const struct profile *profile,
			    const struct arc *arc)
{
	struct arc_key key = {frame_id(profile, (struct frame){.index = arc->caller}),
			      frame_id(profile, (struct frame){.index = arc->callee})};
	struct arc_sum *sum = intern_entry(&sums->arcs, &key, sizeof(key));
	int32_t detour = intern_find(&sums->detours, &key, sizeof(key));

	if (!sum->visitor && detour >= 0) {
		*sum = *(struct arc_sum *)intern_value(&sums->detours, detour);
		sum->indirect = true;
	}
	sum->calls += (double)arc->calls;
}

static struct intern sum_arcs(const struct view *view, const struct weights *weights)
{
	struct graph_sums sums = {INTERN_WITH(struct arc_sum), INTERN_WITH(struct arc_sum),
				  xcalloc(frame_id_count(view->profile), sizeof(bool))};

	add_sampled_arcs(&sums, weights);
	FOR_EACH_EXACT_STAGE (stage, view)
		FOR_EACH (arc, &stage->arcs)
			if (arc->caller >= 0 && !view->filters_samples)
				add_counted_arc(&sums, view->profile, arc);
	intern_clear(&sums.detours);
	free(sums.instrumented);
	return sums.arcs;
}

struct call_graph call_graph_build(const struct view *view, const struct weights *weights)
{
	struct intern arcs = sum_arcs(view, weights);
	struct call_graph graph = {0};

	for (int32_t id = 0; id < (int32_t)arcs.count; id++) {
		const struct arc_key *key = intern_key(&arcs, id);
		const struct arc_sum *sum = intern_value(&arcs, id);
		struct frame callee = frame_from_id(view->profile, key->callee);

		if (key->caller < 0)
			VECTOR_PUSH(&graph.nodes, {callee, sum->total});
		else
			VECTOR_PUSH(&graph.arcs,
				    {frame_from_id(view->profile, key->caller), callee,
				     sum->calls > 0 ? sum->calls : NAN, sum->total, sum->indirect});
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
