/* The cost of each source line of a function. */
#ifndef QPROF_DUMP_LINES_H
#define QPROF_DUMP_LINES_H

#include "dump/drill/waits.h"
#include "dump/drill/weighing.h"

/* What a line's time went on to: a function, or else a wait. */
struct line_callee {
	bool is_wait;
	int32_t function;
	struct wait_leaf wait;
	struct cost total;
};

struct line_row {
	int32_t file; /* or none */
	int32_t line; /* 0 if unknown, as for a call that only the function hooks saw */
	struct cost self, total;
	VECTOR(struct line_callee) callees; /* by weight, then by waiting */
};

struct annotation {
	int32_t function;
	struct cost self, total;
	VECTOR(struct line_row) lines; /* by file, then by line */
};

struct annotations {
	VECTOR(struct annotation) functions; /* by weight; only those that were seen */
	double whole;                        /* the sum of all weights in the view */
};

/* `wanted` has a flag for each function. */
struct annotations lines_tabulate(const struct profile *profile, const weighed_list *stacks,
				  const bool *wanted);
void annotations_free(struct annotations *annotations);

/* The caller frees it. */
char *line_callee_label(const struct profile *profile, const struct line_callee *callee);

#endif
