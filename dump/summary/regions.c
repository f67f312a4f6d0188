/* The summary's OpenMP regions. */
#include "dump/summary/summary.h"

/* clang-format off */
static const struct summary_column columns[] = {
	{"wall_s", UNIT_TIME, "wall", "The time from its start to its end.",
	 .field = FIELD(region_row, wall_ns)},
	{"executions", UNIT_COUNT, "runs", .field = FIELD(region_row, executions)},
	{"team_size", UNIT_NUMBER, "team", .meaning = "The mean number of threads."},
	{"team_s", UNIT_TIME, "team time", "Summed over its threads.", FIELD(region_row, team_ns),
	 .least = MEDIUM_PAGE},
	{"work_s", UNIT_TIME, "work", "Not waiting for another thread.", FIELD(region_row, work_ns),
	 .whole = "team_s"},
	{"imbalance_s", UNIT_TIME, "imbalance", "Waiting at barriers.",
	 FIELD(region_row, barrier_ns), .whole = "team_s"},
	{"lock_wait_s", UNIT_TIME, "locks", "Waiting for critical sections and locks.",
	 FIELD(region_row, lock_ns), .whole = "team_s", .optional = true},
	{"task_wait_s", UNIT_TIME, "tasks", "Waiting for tasks.", FIELD(region_row, task_ns),
	 .whole = "team_s", .optional = true},
	{"label", UNIT_NAME, .title = "region"},
	{0},
};
/* clang-format on */

static json_t *build(const struct inquiry *inquiry)
{
	json_t *array = json_array();

	FOR_EACH (row, &inquiry->analysis->regions) {
		json_t *entry = add_entry(array);

		put_identity(entry, inquiry->analysis->profile, row->function);
		put_fields(entry, columns, row);
		put(entry, "team_size", summary_number(share_of(row->members, row->executions)));
	}
	return array;
}

const struct summary_table regions_table = {
	.key = "regions",
	.title = "OpenMP regions",
	.note = "shares of the team's time, at work or waiting",
	.empty = "none ran",
	.columns = columns,
	.build = build,
	.rows_shown = {3, 20},
};
