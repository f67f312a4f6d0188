/* The stages of a run, side by side. */
#ifndef QPROF_DUMP_STAGES_H
#define QPROF_DUMP_STAGES_H

#include "dump/analysis/analysis.h"

struct stage_row {
	int32_t stage;
	struct parallelism run; /* `time_ns` is its wall time */
	bool analysed;          /* each analysis reads the whole series, so only the longest are */
};

typedef VECTOR(struct stage_row) stage_table;

/* Those with time in the view, in order of appearance; none if the program named no stage. */
stage_table stages_tabulate(const struct view *view, size_t most_analysed);

/* `view` must last as long as the analysis. */
struct analysis *stage_analyse(struct view *view, const struct view *whole, int32_t stage);

/* What the whole of the view gains if one of its stages gets this much faster. */
double stage_gain_overall(const struct analysis *whole, const struct stage_row *row,
			  double speedup);

#endif
