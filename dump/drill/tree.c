/* Orders and prunes the rows of a tree. */
#include "dump/drill/tree.h"

#include <math.h>
#include <stdlib.h>

struct growth {
	const struct profile *profile;
	const struct tree_options *options;
	double smallest_weight, smallest_wait_ns;
	branch_list pending; /* the next row is the last */
};

char *tree_row_label(const struct profile *profile, const struct tree_row *row)
{
	if (row->kind == ROW_REST)
		return xasprintf("[%d more]", row->rest_count);
	return row->kind == ROW_WAIT ? wait_leaf_label(profile, row->wait)
				     : frame_label(profile, row->frame);
}

static struct sort_values read_branch(const void *branch, const void *profile)
{
	const struct tree_row *row = &((const struct branch *)branch)->row;

	return (struct sort_values){row->kind == ROW_WAIT ? wait_type_name(row->wait.type)
							  : frame_name(profile, row->frame),
				    {[SORT_SELF] = row->self.weight,
				     [SORT_TOTAL] = row->total.weight,
				     [SORT_BUSY] = row->total.busy_ns,
				     [SORT_WAIT] = row->total.wait_ns}};
}

/* Moves the children that are too small, or too many, into one row, which it returns. */
static struct branch prune(const struct growth *growth, branch_list *children)
{
	size_t most = growth->options->most_children ?: SIZE_MAX;
	struct branch rest = {.row.kind = ROW_REST};
	size_t heavy = 0;
	size_t waiting = 0;
	size_t kept = 0;

	FOR_EACH (child, children) {
		const struct cost *total = &child->row.total;
		bool keep = false;

		if (fabs(total->weight) >= growth->smallest_weight &&
		    (total->weight != 0 || total->wait_ns == 0))
			keep = heavy++ < most;
		else if (total->wait_ns > 0 && total->wait_ns >= growth->smallest_wait_ns)
			keep = waiting++ < most;
		if (keep) {
			children->items[kept++] = *child;
			continue;
		}
		rest.row.rest_count++;
		cost_add(&rest.row.total, total);
		cost_add(&rest.row.contained, &child->row.contained);
	}
	children->count = kept;
	return rest;
}

static void schedule(struct growth *growth, branch_list *children, int32_t parent, int32_t depth)
{
	RANK_BY(children, row.total.wait_ns);
	RANK_BY(children, row.total.weight);
	SORT_ROWS(children, growth->options->sort, read_branch, growth->profile);
	struct branch rest = prune(growth, children);

	if (rest.row.rest_count > 0)
		VECTOR_PUSH(children, rest);
	while (children->count > 0) {
		struct branch *child = &children->items[--children->count];

		child->row.parent = parent;
		child->row.depth = depth;
		VECTOR_PUSH(&growth->pending, *child);
	}
}

struct tree tree_grow(const struct analysis *analysis, const struct tree_options *options,
		      struct branch root, branch_expander *expand, const void *source)
{
	const struct weighing *weighing = &options->weighing;
	const struct cost *all = &root.row.total;
	bool normalized = weighing->event < 0 && weighing->metric == METRIC_NORMALIZED;
	struct tree tree = {.whole = normalized ? analysis->weights.wall_ns : all->weight};
	struct growth growth = {
		.profile = analysis->profile,
		.options = options,
		.smallest_weight = options->smallest_share * all->weight,
		.smallest_wait_ns = options->smallest_share * (all->busy_ns + all->wait_ns),
	};
	branch_list children = {0};

	expand(source, &root, &children);
	schedule(&growth, &children, PROFILE_NONE, 0);
	while (growth.pending.count > 0) {
		struct branch branch = growth.pending.items[--growth.pending.count];

		VECTOR_PUSH(&tree.rows, branch.row);
		if (branch.row.kind != ROW_REST)
			expand(source, &branch, &children);
		schedule(&growth, &children, (int32_t)tree.rows.count - 1, branch.row.depth + 1);
	}
	free(children.items);
	free(growth.pending.items);
	return tree;
}
