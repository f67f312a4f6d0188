/* Threads, OpenMP regions and waits in the kernel. */
#include "dump/text/text.h"

#include <math.h>

#define THREADS_SHOWN 32
#define TOP_REGIONS 3
#define REGIONS_SHOWN 20
#define KERNEL_WAITS_SHOWN 15

static void print_thread_table(const struct page *page, const struct analysis *analysis,
			       const thread_table *rows, bool groups)
{
	struct table table = {.columns = {
				      {groups ? "threads" : "tid", COLUMN_FIGURE},
				      {"busy", COLUMN_FIGURE},
				      {"wasted", COLUMN_OPTIONAL},
				      {"spinning", COLUMN_FIGURE},
				      {"ready", COLUMN_FIGURE},
				      {"blocked", COLUMN_FIGURE},
				      {"user", COLUMN_OPTIONAL},
				      {"kernel", COLUMN_OPTIONAL},
				      {groups ? "group" : "thread", COLUMN_NAME},
			      }};

	for (size_t i = 0; i < page_rows(page, rows->count, THREADS_SHOWN); i++) {
		const struct thread_row *row = &rows->items[i];
		bool several = groups || row->count > 1;
		struct phrase identity =
			several ? say("%s%s", groups ? "" : "×", say_count(row->count).text)
				: say("%d", analysis->profile->threads.items[row->thread].tid);

		TABLE_ROW(&table, identity.text, say_time(row->state_ns[STATE_BUSY]).text,
			  say_any_time(row->state_ns[STATE_WASTING]).text,
			  say_time(row->state_ns[STATE_SPINNING]).text,
			  say_time(row->state_ns[STATE_READY]).text,
			  say_time(row->state_ns[STATE_BLOCKED]).text, say_time(row->user_ns).text,
			  say_time(row->system_ns).text, row->name);
	}
	table_print(&table, page, rows->count);
}

void print_threads(const struct page *page, const struct analysis *analysis)
{
	if (analysis->groups.count < analysis->threads.count) {
		page_heading(page, "Groups", "threads with the same start function and creator");
		print_thread_table(page, analysis, &analysis->groups, true);
	}
	page_heading(page, "Threads", "user and kernel time are the kernel's own figures");
	print_thread_table(page, analysis, &analysis->threads, false);
}

static struct word say_team_share(const struct region_row *row, double part_ns)
{
	return say_percent(part_ns > 0 ? share_of(part_ns, row->team_ns) : NAN);
}

static void print_region_table(const struct page *page, const struct analysis *analysis,
			       size_t by_default)
{
	struct table table = {.columns = {
				      {"wall", COLUMN_FIGURE},
				      {"runs", COLUMN_FIGURE},
				      {"team", COLUMN_FIGURE},
				      {"work", COLUMN_FIGURE},
				      {"imbalance", COLUMN_FIGURE},
				      {"locks", COLUMN_OPTIONAL},
				      {"tasks", COLUMN_OPTIONAL},
				      {"region", COLUMN_NAME},
			      }};

	for (size_t i = 0; i < page_rows(page, analysis->regions.count, by_default); i++) {
		const struct region_row *row = &analysis->regions.items[i];

		TABLE_ROW(&table, say_time(row->wall_ns).text, say_count(row->executions).text,
			  say_number(share_of(row->members, row->executions)).text,
			  say_team_share(row, row->work_ns).text,
			  say_team_share(row, row->barrier_ns).text,
			  say_team_share(row, row->lock_ns).text,
			  say_team_share(row, row->task_ns).text,
			  say_function(analysis->profile, row->function).text);
	}
	page_heading(page, "OpenMP regions", "shares of the team's time, at work or waiting");
	table_print(&table, page, analysis->regions.count);
}

void print_top_regions(const struct page *page, const struct analysis *analysis)
{
	if (analysis->regions.count > 0)
		print_region_table(page, analysis, TOP_REGIONS);
}

void print_regions(const struct page *page, const struct analysis *analysis)
{
	if (analysis->regions.count > 0)
		print_region_table(page, analysis, REGIONS_SHOWN);
	else
		page_heading(page, "OpenMP regions",
			     analysis->view->exact
				     ? "none ran"
				     : "their totals cannot be split by this selection");
}

void print_kernel_waits(const struct page *page, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct table table = {.columns = {{"blocked", COLUMN_FIGURE},
					  {"reason", COLUMN_TEXT},
					  {"where", COLUMN_NAME}}};

	for (size_t i = 0; i < page_rows(page, analysis->kernel_waits.count, KERNEL_WAITS_SHOWN);
	     i++) {
		const struct kernel_wait *wait = &analysis->kernel_waits.items[i];
		struct phrase place = say_location(profile, wait->location);

		if (wait->target >= 0)
			place = say("%s on %s", place.text, profile->targets.items[wait->target]);
		TABLE_ROW(&table, say_time(wait->blocked_ns).text, reason_name(wait->reason),
			  place.text);
	}
	page_heading(page, "Sleeps and I/O",
		     analysis->kernel_waits.count > 0 ? "and other waits in the kernel"
						      : "none was seen");
	table_print(&table, page, analysis->kernel_waits.count);
}
