/* Time by process. */
#ifndef QPROF_DUMP_PROCESSES_H
#define QPROF_DUMP_PROCESSES_H

#include "dump/analysis/analysis.h"

struct process_row {
	const struct process *process;
	double threads;
	double state_ns[STATE_COUNT];
};

typedef VECTOR(struct process_row) process_table;

/* The processes of the selected threads, by busy time. */
process_table processes_tabulate(const struct analysis *analysis);

#endif
