/* The summary's table of processes. */
#include "dump/drill/processes.h"

#include "dump/summary/summary.h"

#include <stdlib.h>

json_t *summary_processes(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	process_table rows = processes_tabulate(inquiry);
	json_t *array = json_array();

	FOR_EACH (row, &rows) {
		const struct process *process = row->process;
		json_t *entry = add_entry(array);
		json_t *command = json_array();

		FOR_EACH (argument, &process->command)
			json_array_append_new(command, json_string(*argument));
		put_text(entry, "name", process->name);
		put(entry, "pid", json_integer(process->pid));
		put(entry, "parent_pid",
		    process->parent < 0
			    ? NULL
			    : json_integer(profile->processes.items[process->parent].pid));
		put(entry, "command", command);
		put(entry, "command_cut", json_boolean(process->command_cut));
		put(entry, "count", json_integer(process->count));
		put(entry, "threads", summary_count(row->threads));
		put(entry, "running", json_boolean(process->running));
		put_seconds(entry, "start_s", (double)process->start_ns);
		put_seconds(entry, "end_s", (double)process->end_ns);
		put_seconds(entry, "busy_s", row->state_ns[STATE_BUSY]);
		put_waiting(entry, row->state_ns);
	}
	free(rows.items);
	return array;
}
