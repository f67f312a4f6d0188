/* Time by module and by thread priority. */
#ifndef QPROF_DUMP_TOTALS_H
#define QPROF_DUMP_TOTALS_H

#include "dump/analysis/analysis.h"

struct module_row {
	int32_t module; /* or none */
	struct times self, total;
};

typedef VECTOR(struct module_row) module_table;

/* By self normalized time. */
module_table modules_tabulate(const struct analysis *analysis);

/* Its path, or "[unknown]". */
const char *module_name(const struct profile *profile, int32_t module);

struct priority_row {
	int32_t nice;
	double threads;
	double state_ns[STATE_COUNT];
};

typedef VECTOR(struct priority_row) priority_table;

/* The highest priority first. */
priority_table priorities_tabulate(const struct analysis *analysis);

#endif
