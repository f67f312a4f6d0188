#include "dump/drill/processes.h"

#include <stdlib.h>

process_table processes_tabulate(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct process_row *rows = xcalloc(profile->processes.count, sizeof(*rows));
	process_table table = {0};

	FOR_EACH (thread, &analysis->threads) {
		int32_t process = profile->threads.items[thread->thread].process;

		if (process < 0)
			continue;
		rows[process].process = &profile->processes.items[process];
		rows[process].threads += thread->count;
		for (int state = 0; state < STATE_COUNT; state++)
			rows[process].state_ns[state] += thread->state_ns[state];
	}
	for (size_t i = 0; i < profile->processes.count; i++)
		if (rows[i].process)
			VECTOR_PUSH(&table, rows[i]);
	free(rows);
	RANK_BY(&table, state_ns[STATE_BUSY]);
	return table;
}
