/*
 * The conclusions that are drawn from a view. Times are nanoseconds, lists have the most important
 * entry first, and a figure that is not known is NAN.
 */
#ifndef QPROF_DUMP_ANALYSIS_H
#define QPROF_DUMP_ANALYSIS_H

#include "dump/analysis/weights.h"

struct analysis {
	const struct view *view;
	const struct profile *profile;
	struct weights weights;
};

struct analysis *analysis_run(const struct view *view);
void analysis_free(struct analysis *analysis);

#endif
