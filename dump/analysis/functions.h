/* Time by function, and by arc of the call graph. */
#ifndef QPROF_DUMP_FUNCTIONS_H
#define QPROF_DUMP_FUNCTIONS_H

#include "dump/analysis/weights.h"
#include "dump/profile/frames.h"

struct times {
	double normalized_ns;
	double state_ns[STATE_COUNT];
	double wait_ns;               /* METRIC_WAIT */
	double blame_ns;              /* METRIC_BLAME */
	double level_ns[LEVEL_COUNT]; /* splits normalized_ns */
};

/* Is the activity selected and seen, or blamed? */
bool activity_has_weight(const struct weights *weights, int32_t activity);
struct times times_of_activity(const struct weights *weights, int32_t activity);
void times_add(struct times *sum, const struct times *part);

struct function_row {
	int32_t function; /* none for time that has no stack */
	double calls;
	/* Waiting and blame are the self time of the innermost function of the program. */
	struct times self, total;
	struct parallelism parallelism; /* while it or a callee was busy, else while it waited */
};

typedef VECTOR(struct function_row) function_table;

/* By self normalized time, then by total. */
function_table functions_tabulate(const struct view *view, const struct weights *weights);

struct graph_node {
	struct frame frame;
	struct times total;
};

/* A call that is made under a lock has an arc of its own, beside those to and from the lock. */
struct graph_arc {
	struct frame caller, callee;
	double calls; /* known between instrumented functions only */
	struct times total;
	bool indirect; /* counted by the hooks, but seen only by way of code that has none */
};

/* Both by normalized time. */
struct call_graph {
	VECTOR(struct graph_node) nodes;
	VECTOR(struct graph_arc) arcs;
};

struct call_graph call_graph_build(const struct view *view, const struct weights *weights);
void call_graph_free(struct call_graph *graph);

#endif
