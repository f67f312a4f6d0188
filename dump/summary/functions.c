/* The summary's functions, modules and call graph. */
#include "dump/drill/totals.h"
#include "dump/summary/summary.h"

#include <stdlib.h>
#include <string.h>

/* Of wall time, for the first screen. */
#define SMALLEST_TOP_SHARE 0.01

/* clang-format off */
#define TIME_COLUMNS(type)                                                                         \
	{"self_normalized_s", UNIT_TIME, "self",                                                   \
	 "Normalized time: its share of the wall time, without its callees.",                      \
	 FIELD(type, self.normalized_ns), .whole = "wall_s", .sort = SORT_SELF},                   \
	{"total_normalized_s", UNIT_TIME, "total", "Normalized time, with its callees.",           \
	 FIELD(type, total.normalized_ns), .whole = "wall_s", .sort = SORT_TOTAL},                 \
	{"self_busy_s", UNIT_TIME, "busy", "CPU time in itself, summed over threads.",             \
	 FIELD(type, self.state_ns[STATE_BUSY]), .sort = SORT_BUSY},                               \
	{"waste_s", UNIT_TIME, "wasted", "CPU time in itself that did no work.",                   \
	 FIELD(type, self.state_ns[STATE_WASTING]), .optional = true},                             \
	{"total_busy_s", UNIT_TIME, .field = FIELD(type, total.state_ns[STATE_BUSY])}

#define WAIT_COLUMNS(type)                                                                         \
	{"self_wait_s", UNIT_TIME, "waiting",                                                      \
	 "Time that threads waited in it, apart from joins and idle workers.",                     \
	 FIELD(type, self.wait_ns), .sort = SORT_WAIT, .least = MEDIUM_SECTION, .optional = true}, \
	{"blame_s", UNIT_TIME, "blamed", "Time that it kept other threads waiting.",               \
	 FIELD(type, self.blame_ns), .sort = SORT_BLAME, .least = MEDIUM_SECTION,                  \
	 .optional = true},                                                                        \
	{"total_wait_s", UNIT_TIME, .field = FIELD(type, total.wait_ns)},                          \
	{"spin_s", UNIT_TIME, .field = FIELD(type, self.state_ns[STATE_SPINNING])},                \
	{"blocked_s", UNIT_TIME, .field = FIELD(type, self.state_ns[STATE_BLOCKED])},              \
	{"ready_s", UNIT_TIME, .field = FIELD(type, self.state_ns[STATE_READY])}

static const struct summary_column function_columns[] = {
	TIME_COLUMNS(function_row),
	{"effective_parallelism", UNIT_PARALLELISM, "eff/nom",
	 .meaning = "Effective and nominal parallelism while it or a callee ran."},
	{"calls", UNIT_COUNT, "calls", "Counted by the function hooks.",
	 FIELD(function_row, calls), .sort = SORT_CALLS, .optional = true},
	{"levels_s", UNIT_LEVELS, "ran with", .meaning = "Self time, by how many threads were busy."},
	WAIT_COLUMNS(function_row),
	{"label", UNIT_NAME, "function", .sort = SORT_NAME},
	{0},
};

static const struct summary_column module_columns[] = {
	TIME_COLUMNS(module_row),
	WAIT_COLUMNS(module_row),
	{"name", UNIT_NAME, "module", .sort = SORT_NAME},
	{0},
};
/* clang-format on */

void put_identity(json_t *entry, const struct profile *profile, int32_t index)
{
	static const struct function unknown = {.module = PROFILE_NONE, .file = PROFILE_NONE};
	const struct function *function = index < 0 ? &unknown : &profile->functions.items[index];

	put_text(entry, "name", function_name(profile, index));
	put_text(entry, "label", say_function_label(profile, index).text);
	put(entry, "id", index < 0 ? NULL : json_integer(index));
	put_source(entry, profile, function->file, function->line);
	put_text(entry, "module",
		 function->module < 0 ? NULL : profile->modules.items[function->module].path);
	put_text(entry, "role", role_name(function->role));
}

struct phrase say_function_label(const struct profile *profile, int32_t function)
{
	if (function >= 0 && profile->functions.items[function].role == ROLE_QPROF &&
	    *function_name(profile, function) != '[')
		return say("%s (qprof's own)", function_name(profile, function));
	return say_function(profile, function);
}

const char *level_name(enum level level)
{
	static const char *const names[LEVEL_COUNT] = {"serial", "low", "high", "full"};

	return names[level];
}

static json_t *summary_levels(const struct times *times)
{
	json_t *levels = json_object();

	for (enum level level = 0; level < LEVEL_COUNT; level++)
		put_seconds(levels, level_name(level), times->level_ns[level]);
	return levels;
}

static json_t *build_functions(const struct inquiry *inquiry)
{
	json_t *array = json_array();

	FOR_EACH (row, &inquiry->analysis->functions) {
		json_t *entry = add_entry(array);

		put_identity(entry, inquiry->analysis->profile, row->function);
		put_fields(entry, function_columns, row);
		put_parallelism(entry, &row->parallelism);
		put(entry, "levels_s",
		    row->self.normalized_ns > 0 ? summary_levels(&row->self) : NULL);
	}
	return array;
}

/* A library's frame that only calls on, or only waits on the program's behalf, says little. */
static bool function_is_notable(const json_t *row, const json_t *summary, enum medium medium,
				bool chosen)
{
	const char *role = text_at(row, "role");
	double self_s = number_at(row, "self_normalized_s");

	if (medium == MEDIUM_FIRST_SCREEN && !chosen &&
	    self_s < SMALLEST_TOP_SHARE * number_at(summary, "wall_s"))
		return false;
	if (number_at(row, "id") >= 0 && strcmp(role, role_name(ROLE_SYSTEM)) != 0 &&
	    strcmp(role, role_name(ROLE_QPROF)) != 0)
		return true;
	return self_s > 0 || number_at(row, "self_wait_s") > 0 || number_at(row, "blame_s") > 0 ||
	       (chosen &&
		(number_at(row, "total_normalized_s") > 0 || number_at(row, "calls") > 0));
}

const struct summary_table functions_table = {
	.key = "functions",
	.title = "Functions",
	.note = "by share of wall time; ran with █ one thread busy ▓ up to half ▒ more ░ all CPUs",
	.columns = function_columns,
	.build = build_functions,
	.rows_shown = {5, 25},
	.is_notable = function_is_notable,
};

static json_t *build_modules(const struct inquiry *inquiry)
{
	module_table modules = modules_tabulate(inquiry->analysis);
	json_t *array = json_array();

	FOR_EACH (row, &modules) {
		json_t *entry = add_entry(array);

		put_text(entry, "name", module_name(inquiry->analysis->profile, row->module));
		put_fields(entry, module_columns, row);
	}
	free(modules.items);
	return array;
}

const struct summary_table modules_table = {
	.key = "modules",
	.title = "Modules",
	.note = "the program and its libraries, by share of wall time",
	.columns = module_columns,
	.build = build_modules,
	.rows_shown = {0, 20},
};

static void put_frame(json_t *entry, const char *key, const struct profile *profile,
		      struct frame frame)
{
	char *label = frame_label(profile, frame);

	put_text(entry, key, label);
	free(label);
}

json_t *summary_call_graph(const struct analysis *analysis)
{
	struct call_graph graph = call_graph_build(analysis->view, &analysis->weights);
	json_t *array = json_array();

	FOR_EACH (arc, &graph.arcs) {
		json_t *entry = add_entry(array);

		put_frame(entry, "caller", analysis->profile, arc->caller);
		put_frame(entry, "callee", analysis->profile, arc->callee);
		put(entry, "calls", summary_count(arc->calls));
		put_seconds(entry, "normalized_s", arc->total.normalized_ns);
		put_seconds(entry, "busy_s", arc->total.state_ns[STATE_BUSY]);
		put_seconds(entry, "wait_s", arc->total.wait_ns);
		put(entry, "indirect", json_boolean(arc->indirect));
	}
	call_graph_free(&graph);
	return array;
}
