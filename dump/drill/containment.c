/* Each function once, under the nearest one through which all calls to it pass. */
#include "dump/drill/dominators.h"
#include "dump/drill/tree.h"

#include <stdlib.h>

struct member {
	struct tree_row row;
	const struct weighed_stack *visitor; /* the last one, so that recursion counts once */
	index_list dominated;
};

/* Nodes are numbered as frame_id() numbers functions, and the root comes last. */
struct containment {
	const struct profile *profile;
	int32_t root;
	struct member *members;
	index_list *callees;
	struct intern arcs;
};

static void add_arc(struct containment *graph, int32_t caller, int32_t callee)
{
	int32_t key[] = {caller, callee};
	bool added;

	if (caller == callee) {
		graph->members[callee].row.recursive = true;
		return;
	}
	intern_add(&graph->arcs, key, sizeof(key), &added);
	if (added)
		VECTOR_PUSH(&graph->callees[caller], callee);
	graph->members[callee].row.callers += added && caller != graph->root;
}

/* Locks are left out: one that two callers share would hide which of them a function is under. */
static void add_stack(struct containment *graph, const struct weighed_stack *weighed,
		      struct stack *stack)
{
	int32_t caller = graph->root;

	stack_for_tree(stack, graph->profile, &weighed->activity);
	FOR_EACH (frame, &stack->frames) {
		if (frame->kind != FRAME_CODE)
			continue;
		int32_t callee = frame_id(graph->profile, *frame);
		struct member *member = &graph->members[callee];

		if (member->visitor == weighed)
			member->row.recursive = true;
		else
			cost_add(&member->row.total, &weighed->cost);
		member->visitor = weighed;
		add_arc(graph, caller, callee);
		caller = callee;
	}
	cost_add(&graph->members[caller].row.self, &weighed->cost);
	cost_add(&graph->members[graph->root].row.total, &weighed->cost);
}

/* The hooks know of calls that no snapshot saw. */
static void add_counted_arcs(struct containment *graph, const struct analysis *analysis)
{
	struct call_graph calls = call_graph_build(analysis->view, &analysis->weights);

	FOR_EACH (arc, &calls.arcs)
		if (arc->calls > 0 && !arc->indirect)
			add_arc(graph, frame_id(graph->profile, arc->caller),
				frame_id(graph->profile, arc->callee));
	call_graph_free(&calls);
}

static void nest(struct containment *graph)
{
	int32_t *dominators = dominators_find(graph->callees, (size_t)graph->root + 1, graph->root);
	index_list order = {0};

	for (int32_t node = 0; node < graph->root; node++)
		if (dominators[node] >= 0)
			VECTOR_PUSH(&graph->members[dominators[node]].dominated, node);
	VECTOR_PUSH(&order, graph->root);
	for (size_t i = 0; i < order.count; i++)
		FOR_EACH (node, &graph->members[order.items[i]].dominated)
			VECTOR_PUSH(&order, *node);
	while (order.count > 1) {
		int32_t node = order.items[--order.count];
		struct tree_row *row = &graph->members[node].row;

		row->frame = frame_from_id(graph->profile, node);
		cost_add(&row->contained, &row->self);
		cost_add(&graph->members[dominators[node]].row.contained, &row->contained);
	}
	free(order.items);
	free(dominators);
}

static struct branch branch_of(const struct containment *graph, int32_t node)
{
	return (struct branch){graph->members[node].row, .first = (size_t)node};
}

static void expand(const void *source, const struct branch *branch, branch_list *children)
{
	const struct containment *graph = source;

	FOR_EACH (node, &graph->members[branch->first].dominated)
		VECTOR_PUSH(children, branch_of(graph, *node));
}

struct tree tree_containment(const struct analysis *analysis, const struct tree_options *options)
{
	size_t count = analysis->profile->functions.count + 2;
	struct containment graph = {
		.profile = analysis->profile,
		.root = (int32_t)count - 1,
		.members = xcalloc(count, sizeof(*graph.members)),
		.callees = xcalloc(count, sizeof(*graph.callees)),
	};
	weighed_list stacks = weigh_stacks(&options->weighing, analysis->view, &analysis->weights);
	struct stack stack = {0};

	FOR_EACH (weighed, &stacks)
		add_stack(&graph, weighed, &stack);
	add_counted_arcs(&graph, analysis);
	nest(&graph);
	struct tree tree =
		tree_grow(analysis, options, branch_of(&graph, graph.root), expand, &graph);

	for (size_t node = 0; node < count; node++) {
		free(graph.members[node].dominated.items);
		free(graph.callees[node].items);
	}
	intern_clear(&graph.arcs);
	free(graph.members);
	free(graph.callees);
	free(stack.frames.items);
	free(stacks.items);
	return tree;
}
