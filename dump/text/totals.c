/* Time by module, by priority and by stage. */
#include "dump/drill/totals.h"
#include "dump/drill/stages.h"
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>

#define MODULES_SHOWN 20
#define TOP_STAGES 6
#define STAGES_SHOWN 20
#define TRIGGERS_SHOWN 8

/* Of wall time. */
#define SMALLEST_TOP_STAGE 0.01

void print_modules(const struct page *page, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	module_table modules = modules_tabulate(analysis, inquiry->options->sort);
	double wall_ns = analysis->weights.wall_ns;
	struct table table = {.columns = {{"self", COLUMN_FIGURE},
					  {"total", COLUMN_FIGURE},
					  {"busy", COLUMN_FIGURE},
					  {"waiting", COLUMN_OPTIONAL},
					  {"blamed", COLUMN_OPTIONAL},
					  {"module", COLUMN_NAME}}};

	for (size_t i = 0; i < page_rows(page, modules.count, MODULES_SHOWN); i++) {
		const struct module_row *row = &modules.items[i];

		TABLE_ROW(&table, say_percent(share_of(row->self.normalized_ns, wall_ns)).text,
			  say_percent(share_of(row->total.normalized_ns, wall_ns)).text,
			  say_time(row->self.state_ns[STATE_BUSY]).text,
			  say_any_time(row->self.wait_ns).text,
			  say_any_time(row->self.blame_ns).text,
			  module_name(analysis->profile, row->module));
	}
	page_heading(page, "Modules", "the program and its libraries, by share of wall time");
	table_print(&table, page, modules.count);
	free(modules.items);
}

void print_priorities(const struct page *page, const struct inquiry *inquiry)
{
	priority_table priorities = priorities_tabulate(inquiry->analysis);
	struct table table = {.columns = {{"nice", COLUMN_FIGURE},
					  {"threads", COLUMN_FIGURE},
					  {"busy", COLUMN_FIGURE},
					  {"spinning", COLUMN_FIGURE},
					  {"ready", COLUMN_FIGURE},
					  {"blocked", COLUMN_FIGURE}}};

	for (size_t i = 0; i < page_rows(page, priorities.count, SIZE_MAX); i++) {
		const struct priority_row *row = &priorities.items[i];

		TABLE_ROW(&table, say("%d", row->nice).text, say_count(row->threads).text,
			  say_time(row->state_ns[STATE_BUSY]).text,
			  say_time(row->state_ns[STATE_SPINNING]).text,
			  say_time(row->state_ns[STATE_READY]).text,
			  say_time(row->state_ns[STATE_BLOCKED]).text);
	}
	page_heading(page, "Priorities", "threads by nice value, the most favoured first");
	table_print(&table, page, priorities.count);
	free(priorities.items);
}

static void add_stage(struct table *table, const struct analysis *whole,
		      const struct stage_row *row)
{
	struct view view;
	struct analysis *stage = stage_analyse(&view, whole->view, row->stage);
	const struct finding *first = stage->findings.count > 0 ? stage->findings.items : NULL;
	const char *name = whole->profile->stages.items[row->stage].name;

	TABLE_ROW(
		table, say_within(*name ? name : "(unnamed)", 16).text,
		say_time(row->run.time_ns).text,
		say_percent(share_of(row->run.time_ns, whole->weights.wall_ns)).text,
		say_parallelism(&row->run).text,
		say_speedup(first ? stage_gain_overall(whole, row, first->gain.speedup) : NAN).text,
		first ? first->title : "-");
	analysis_free(stage);
}

static void print_stage_table(const struct page *page, const struct analysis *analysis,
			      const stage_table *stages, double smallest_share)
{
	struct table table = {.columns = {{"stage", COLUMN_TEXT},
					  {"wall", COLUMN_FIGURE},
					  {"share", COLUMN_OPTIONAL},
					  {"eff/nom", COLUMN_OPTIONAL},
					  {"gain", COLUMN_FIGURE},
					  {"first finding", COLUMN_NAME}}};
	size_t notable = 0;

	FOR_EACH (row, stages) {
		if (row->run.time_ns < smallest_share * analysis->weights.wall_ns)
			continue;
		notable++;
		if (row->analysed)
			add_stage(&table, analysis, row);
	}
	page_heading(page, "Stages", "gain is for the whole run; --stage NAME reports on one");
	table_print(&table, page, notable);
}

static void print_triggers(const struct page *page, const struct profile *profile)
{
	size_t shown = page_rows(page, profile->triggers.count, TRIGGERS_SHOWN);
	struct phrase list = {""};

	if (shown == 0)
		return;
	for (size_t i = 0; i < shown; i++)
		list = say("%s%s%zu at %s", list.text, i > 0 ? ", " : "", i + 1,
			   say_time((double)profile->triggers.items[i]).text);
	if (shown < profile->triggers.count)
		list = say("%s and %zu more", list.text, profile->triggers.count - shown);
	page_heading(page, "Triggers", "--before-trigger N reports on what led up to one");
	page_paragraph(page, STYLE_PLAIN, "  ", list.text);
}

void print_top_stages(const struct page *page, const struct analysis *analysis)
{
	stage_table stages = stages_tabulate(analysis->view, page_rows(page, SIZE_MAX, TOP_STAGES));

	if (stages.count > 1)
		print_stage_table(page, analysis, &stages, SMALLEST_TOP_STAGE);
	if (analysis->view->trigger == 0)
		print_triggers(page, analysis->profile);
	free(stages.items);
}

void print_stages(const struct page *page, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	stage_table stages =
		stages_tabulate(analysis->view, page_rows(page, SIZE_MAX, STAGES_SHOWN));

	if (stages.count > 0)
		print_stage_table(page, analysis, &stages, 0);
	else
		page_heading(page, "Stages", "none; qprof_stage() names them");
	print_triggers(page, analysis->profile);
	free(stages.items);
}
