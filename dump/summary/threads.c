/* The summary's threads, and their sums by group, by process and by priority. */
#include "dump/drill/processes.h"
#include "dump/drill/totals.h"
#include "dump/profile/utf8.h"
#include "dump/summary/summary.h"

#include <stdlib.h>
#include <string.h>

/* Of a phrase's bytes, for each end of a long command. */
#define END_BYTES 240

/* clang-format off */
#define BUSY_COLUMNS(type)                                                                         \
	{"busy_s", UNIT_TIME, "busy", "On a CPU and at work.", FIELD(type, state_ns[STATE_BUSY]),  \
	 .sort = SORT_BUSY},                                                                       \
	{"waste_s", UNIT_TIME, "wasted", "On a CPU, but doing no work.",                           \
	 FIELD(type, state_ns[STATE_WASTING]), .optional = true},                                  \
	{"busy_s", UNIT_STATES, "by state", "Its time in each state.", .least = MEDIUM_PAGE}

#define WAIT_COLUMNS(type, medium)                                                                 \
	{"spin_s", UNIT_TIME, "spinning", "On a CPU and waiting.",                                 \
	 FIELD(type, state_ns[STATE_SPINNING]), .least = (medium)},                                \
	{"ready_s", UNIT_TIME, "ready", "Able to run, with no CPU.",                               \
	 FIELD(type, state_ns[STATE_READY]), .least = (medium)},                                   \
	{"blocked_s", UNIT_TIME, "blocked", "Asleep: on an object, in I/O or idle.",               \
	 FIELD(type, state_ns[STATE_BLOCKED]), .least = (medium)},                                 \
	{"wait_s", UNIT_TIME, .sort = SORT_WAIT}

#define THREAD_COLUMNS                                                                             \
	BUSY_COLUMNS(thread_row),                                                                  \
	WAIT_COLUMNS(thread_row, MEDIUM_SECTION),                                                  \
	{"user_s", UNIT_TIME, "user", "CPU time in user mode, by the kernel's account.",           \
	 FIELD(thread_row, user_ns), .optional = true},                                            \
	{"system_s", UNIT_TIME, "kernel", "CPU time in the kernel, by its own account.",           \
	 FIELD(thread_row, system_ns), .optional = true}

static const struct summary_column thread_columns[] = {
	{"tid", UNIT_ID, .title = "tid"},
	{"count", UNIT_COUNT, .field = FIELD(thread_row, count)},
	THREAD_COLUMNS,
	{"name", UNIT_NAME, "thread", .sort = SORT_NAME},
	{0},
};

static const struct summary_column group_columns[] = {
	{"count", UNIT_COUNT, "threads", .field = FIELD(thread_row, count)},
	THREAD_COLUMNS,
	{"name", UNIT_NAME, "group", "Threads with the same start function and creator.",
	 .sort = SORT_NAME},
	{0},
};

static const struct summary_column process_columns[] = {
	{"pid", UNIT_ID, .title = "pid"},
	{"parent_pid", UNIT_NUMBER, "parent", .optional = true},
	{"start_s", UNIT_TIME, "start", .meaning = "From the start of the run."},
	{"end_s", UNIT_TIME, "end", "From the start of the run.", .unless = "running"},
	BUSY_COLUMNS(process_row),
	WAIT_COLUMNS(process_row, MEDIUM_PAGE),
	{"threads", UNIT_COUNT, "threads", .field = FIELD(process_row, threads), .optional = true},
	{"label", UNIT_NAME, "command", .sort = SORT_NAME},
	{0},
};

static const struct summary_column priority_columns[] = {
	{"nice", UNIT_NUMBER, .title = "nice"},
	{"threads", UNIT_COUNT, "threads", .field = FIELD(priority_row, threads)},
	BUSY_COLUMNS(priority_row),
	WAIT_COLUMNS(priority_row, MEDIUM_SECTION),
	{0},
};
/* clang-format on */

static void put_total_wait(json_t *entry, const double *state_ns)
{
	put_seconds(entry, "wait_s",
		    state_ns[STATE_SPINNING] + state_ns[STATE_READY] + state_ns[STATE_BLOCKED]);
}

static json_t *add_thread_row(json_t *array, const struct summary_column *columns,
			      const struct thread_row *row)
{
	json_t *entry = add_entry(array);

	put_text(entry, "name", row->name);
	put_fields(entry, columns, row);
	put_total_wait(entry, row->state_ns);
	return entry;
}

static json_t *summary_run_total(const struct view *view, int64_t count)
{
	return view->whole_run ? json_integer(count) : json_null();
}

static json_t *build_threads(const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct profile *profile = analysis->profile;
	json_t *array = json_array();

	FOR_EACH (row, &analysis->threads) {
		const struct thread *thread = &profile->threads.items[row->thread];
		json_t *entry = add_thread_row(array, thread_columns, row);

		put(entry, "id", json_integer(row->thread));
		put(entry, "tid", json_integer(thread->tid));
		put(entry, "pid",
		    thread->process < 0
			    ? NULL
			    : json_integer(profile->processes.items[thread->process].pid));
		put_text(entry, "group",
			 thread->group < 0 ? NULL : profile->groups.items[thread->group].name);
		put_seconds(entry, "start_s", (double)thread->start_ns);
		put_seconds(entry, "end_s", (double)thread->end_ns);
		put(entry, "nice", json_integer(thread->nice));
		put(entry, "voluntary_switches",
		    summary_run_total(analysis->view, thread->voluntary_switches));
		put(entry, "forced_switches",
		    summary_run_total(analysis->view, thread->forced_switches));
		put(entry, "migrations", summary_run_total(analysis->view, thread->migrations));
	}
	return array;
}

const struct summary_table threads_table = {
	.key = "threads",
	.title = "Threads",
	.note = "user and kernel time are the kernel's own figures",
	.columns = thread_columns,
	.build = build_threads,
	.rows_shown = {0, 32},
};

static json_t *build_groups(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	json_t *array = json_array();

	FOR_EACH (row, &inquiry->analysis->groups) {
		int32_t group = profile->threads.items[row->thread].group;
		json_t *entry = add_thread_row(array, group_columns, row);

		put(entry, "first_thread", json_integer(row->thread));
		put(entry, "creator",
		    group < 0 ? NULL
			      : summary_location(profile, profile->groups.items[group].creator));
	}
	return array;
}

const struct summary_table groups_table = {
	.key = "groups",
	.title = "Groups",
	.note = "threads with the same start function and creator",
	.columns = group_columns,
	.build = build_groups,
	.rows_shown = {0, 32},
};

/* Quotes show where an argument ends. The program's folder would crowd out its arguments. */
static char *join_command(const struct process *process)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return xstrdup(process->name);
	FOR_EACH (item, &process->command) {
		const char *argument = *item;
		bool has_space = strchr(argument, ' ');
		bool is_first = item == process->command.items;

		if (is_first)
			fputs(has_space ? argument : basename(argument), out);
		else
			fprintf(out, has_space || !*argument ? " '%s'" : " %s", argument);
	}
	fputs(process->command_cut ? " ..." : "", out);
	fclose(out);
	return text;
}

/* A compiler's source file comes last, so it is the middle that goes. */
static struct phrase say_process(const struct process *process)
{
	char *text = join_command(process);
	size_t length = strlen(text);
	struct phrase phrase = length <= 2 * (size_t)END_BYTES ? say("%s", text)
							       : say("%.*s...%s", END_BYTES, text,
								     text + length - END_BYTES);

	utf8_repair(phrase.text, strlen(phrase.text));
	free(text);
	return phrase;
}

static json_t *build_processes(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	process_table rows = processes_tabulate(inquiry->analysis);
	json_t *array = json_array();

	FOR_EACH (row, &rows) {
		const struct process *process = row->process;
		json_t *entry = add_entry(array);

		put_text(entry, "name", process->name);
		put_text(entry, "label", say_process(process).text);
		put(entry, "id", json_integer(process - profile->processes.items));
		put(entry, "pid", json_integer(process->pid));
		put(entry, "parent_pid",
		    process->parent < 0
			    ? NULL
			    : json_integer(profile->processes.items[process->parent].pid));
		put(entry, "command", summary_texts(&process->command));
		put(entry, "command_cut", json_boolean(process->command_cut));
		put(entry, "count", json_integer(process->count));
		put(entry, "running", json_boolean(process->running));
		put_seconds(entry, "start_s", (double)process->start_ns);
		put_seconds(entry, "end_s", (double)process->end_ns);
		put_fields(entry, process_columns, row);
		put_total_wait(entry, row->state_ns);
	}
	free(rows.items);
	return array;
}

const struct summary_table processes_table = {
	.key = "processes",
	.title = "Processes",
	.note = "start and end count from the start of the run",
	.columns = process_columns,
	.build = build_processes,
	.rows_shown = {0, 32},
};

static json_t *build_priorities(const struct inquiry *inquiry)
{
	priority_table priorities = priorities_tabulate(inquiry->analysis);
	json_t *array = json_array();

	FOR_EACH (row, &priorities) {
		json_t *entry = add_entry(array);

		put(entry, "nice", json_integer(row->nice));
		put_fields(entry, priority_columns, row);
		put_total_wait(entry, row->state_ns);
	}
	free(priorities.items);
	return array;
}

const struct summary_table priorities_table = {
	.key = "priorities",
	.title = "Priorities",
	.note = "threads by nice value, the most favoured first",
	.columns = priority_columns,
	.build = build_priorities,
	.rows_shown = {0, SIZE_MAX},
};
