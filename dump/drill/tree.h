/* The top-down, bottom-up and containment trees, as rows in the order in which they are read. */
#ifndef QPROF_DUMP_TREE_H
#define QPROF_DUMP_TREE_H

#include "dump/drill/sorting.h"
#include "dump/drill/waits.h"
#include "dump/drill/weighing.h"

enum row_kind {
	ROW_FRAME,
	ROW_WAIT,
	ROW_REST, /* stands for the siblings that were left out */
};

struct tree_row {
	enum row_kind kind;
	int32_t parent; /* a row, or none */
	int32_t depth;  /* 0 at a root */
	struct frame frame;
	struct wait_leaf wait;
	int32_t rest_count;
	bool recursive;
	struct cost self, total;
	/* Of containment only. */
	struct cost contained; /* the self cost of the function and of all that it dominates */
	int32_t callers;
};

/* A row is kept if its weight or its waiting reaches `smallest_share`. */
struct tree_options {
	struct weighing weighing;
	enum sort_key sort;
	double smallest_share;
	size_t most_children; /* 0 for all; as many again are kept of those that only wait */
};

struct tree {
	VECTOR(struct tree_row) rows;
	double whole; /* what weights are shares of: the wall time if normalized, else their sum */
};

typedef struct tree tree_builder(const struct analysis *analysis,
				 const struct tree_options *options);

/* Free `rows.items`. */
tree_builder tree_top_down, tree_bottom_up, tree_containment;

/* The caller frees it. */
char *tree_row_label(const struct profile *profile, const struct tree_row *row);

/* For the builders: a row, and what its builder needs to find its children. */
struct branch {
	struct tree_row row;
	size_t first, end;
};

typedef VECTOR(struct branch) branch_list;
typedef void branch_expander(const void *source, const struct branch *branch,
			     branch_list *children);

/* Grows the tree below `root`, which has depth -1 and the cost of everything, and is not listed. */
struct tree tree_grow(const struct analysis *analysis, const struct tree_options *options,
		      struct branch root, branch_expander *expand, const void *source);

#endif
