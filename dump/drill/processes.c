#include "dump/drill/processes.h"

#include "dump/drill/sorting.h"

#include <stdlib.h>

static struct sort_values read_process(const void *item, const void *context)
{
	const struct process_row *row = item;
	const double *state_ns = row->state_ns;

	(void)context;
	return (struct sort_values){row->process->name,
				    {[SORT_BUSY] = state_ns[STATE_BUSY],
				     [SORT_WAIT] = state_ns[STATE_SPINNING] +
						   state_ns[STATE_READY] +
						   state_ns[STATE_BLOCKED]}};
}

process_table processes_tabulate(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	struct process_row *rows = xcalloc(profile->processes.count, sizeof(*rows));
	process_table table = {0};

	FOR_EACH (thread, &inquiry->analysis->threads) {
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
	SORT_ROWS(&table, SORT_BUSY, read_process, NULL);
	SORT_ROWS(&table, inquiry->options->sort, read_process, NULL);
	return table;
}
