#include "dump/text/text.h"

#include <math.h>

struct word say_any_time(double ns)
{
	return say_time(ns > 0 ? ns : NAN);
}

static void print_functions(const struct report *report)
{
	double share = share_of(number_at(report->summary, "none_busy_s"),
				number_at(report->summary, "wall_s"));

	print_table(report, &functions_table, MEDIUM_SECTION);
	page_paragraph(report->page, STYLE_FAINT, "  ",
		       say("No thread was busy for %s of the time.", say_percent(share).text).text);
}

static void print_regions(const struct report *report)
{
	if (report->inquiry->analysis->view->exact)
		print_table(report, &regions_table, MEDIUM_SECTION);
	else
		page_heading(report->page, regions_table.title,
			     "their totals cannot be split by this selection");
}

static void print_threads(const struct report *report)
{
	const struct analysis *analysis = report->inquiry->analysis;

	if (analysis->groups.count < analysis->threads.count)
		print_table(report, &groups_table, MEDIUM_SECTION);
	print_table(report, &threads_table, MEDIUM_SECTION);
}

/* Those that are shown are the longest, which alone are analysed, in the order in which they ran.
 */
static void print_stage_table(const struct report *report, enum medium medium)
{
	json_t *analysed = json_array();
	size_t index;
	json_t *row;

	put(report->summary, stages_table.key,
	    summary_stages(report->inquiry->analysis,
			   page_rows(report->page, SIZE_MAX, stages_table.rows_shown[medium])));
	json_t *rows = notable_rows(report, &stages_table, medium);

	json_array_foreach (rows, index, row)
		if (json_is_array(value_at(row, "findings")))
			json_array_append(analysed, row);
	if (medium == MEDIUM_SECTION || value_at(report->summary, "stages.1")) {
		page_heading(report->page, stages_table.title,
			     json_array_size(rows) > 0 ? stages_table.note : stages_table.empty);
		print_rows(report->page,
			   &(struct excerpt){stages_table.columns, analysed, report->summary,
					     medium, .shown = json_array_size(analysed),
					     .total = json_array_size(rows)});
	}
	json_decref(analysed);
	json_decref(rows);
}

static void print_stages(const struct report *report)
{
	print_stage_table(report, MEDIUM_SECTION);
	print_triggers(report);
}

/* Has one of the three ways to be printed. */
struct section {
	size_t flag; /* the offset of its bool in struct options */
	const struct summary_table *table;
	report_printer *print;
	inquiry_printer *inquire;
};

static const struct section sections[] = {
	{offsetof(struct options, parallelism), .print = print_parallelism},
	{offsetof(struct options, stages), .print = print_stages},
	{offsetof(struct options, functions), .print = print_functions},
	{offsetof(struct options, top_down), .inquire = print_top_down},
	{offsetof(struct options, bottom_up), .inquire = print_bottom_up},
	{offsetof(struct options, containment), .inquire = print_containment},
	{offsetof(struct options, graph), .inquire = print_graph},
	{offsetof(struct options, modules), .table = &modules_table},
	{offsetof(struct options, objects), .print = print_objects},
	{offsetof(struct options, regions), .print = print_regions},
	{offsetof(struct options, io), .table = &io_table},
	{offsetof(struct options, events), .inquire = print_events},
	{offsetof(struct options, processes), .table = &processes_table},
	{offsetof(struct options, threads), .print = print_threads},
	{offsetof(struct options, priorities), .table = &priorities_table},
	{offsetof(struct options, cpus), .inquire = print_cpus},
	{offsetof(struct options, trust), .print = print_trust},
};

static bool is_asked_for(const struct section *section, const struct options *options)
{
	return *(const bool *)((const char *)options + section->flag);
}

static void print_footer(const struct report *report)
{
	double snapshots = number_at(report->summary, "trust.snapshots_used");

	fputc('\n', report->page->out);
	if (snapshots > 0)
		page_paragraph(report->page, STYLE_FAINT, "",
			       say("Shares are within %.1f points (%s). Stalls on memory that "
				   "threads do not share count as busy.",
				   100 * number_at(report->summary, "trust.sampling_error"),
				   say_amount(snapshots, "snapshot").text)
				       .text);
	page_paragraph(report->page, STYLE_FAINT, "More: ",
		       "--top-down, --annotate F, --objects, --threads, --all, --what-if F=2, "
		       "--format html");
}

static void print_first_tables(const struct report *report)
{
	print_stage_table(report, MEDIUM_FIRST_SCREEN);
	if (report->inquiry->analysis->view->trigger == 0)
		print_triggers(report);
	print_table(report, &functions_table, MEDIUM_FIRST_SCREEN);
	print_table(report, &objects_table, MEDIUM_FIRST_SCREEN);
	print_table(report, &regions_table, MEDIUM_FIRST_SCREEN);
}

static void print_sections(const struct report *report)
{
	const struct options *options = report->inquiry->options;

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		if (!options->all && !is_asked_for(&sections[i], options))
			continue;
		if (sections[i].table)
			print_table(report, sections[i].table, MEDIUM_SECTION);
		else if (sections[i].print)
			sections[i].print(report);
		else
			sections[i].inquire(report->page, report->inquiry);
	}
	if (options->annotate)
		print_annotations(report->page, report->inquiry);
}

static void print_report(const struct report *report)
{
	const struct options *options = report->inquiry->options;
	bool brief = !options->all && options->what_if.count == 0 && !options->annotate &&
		     options->cores.count == 0;

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		brief &= !is_asked_for(&sections[i], options);
	/* The first screen has nothing to weigh. */
	bool weighed = brief && (options->event || options->weight != METRIC_NORMALIZED);

	brief &= !weighed;
	print_title(report);
	print_warnings(report, true);
	print_deadlocks(report);
	if (brief || options->all) {
		print_findings(report);
		print_outlook(report);
		print_ledger(report);
	}
	if (brief)
		print_first_tables(report);
	if (options->what_if.count > 0)
		print_what_if(report);
	if (options->cores.count > 0)
		print_projections(report);
	if (weighed)
		print_top_down(report->page, report->inquiry);
	print_sections(report);
	print_warnings(report, false);
	if (brief)
		print_footer(report);
}

bool text_write(FILE *out, const struct analysis *analysis, const struct options *options,
		struct problem *problem)
{
	struct page page = page_open(out, options);
	struct inquiry inquiry;

	if (!inquiry_open(&inquiry, analysis, options, problem))
		return false;
	struct report report = {&page, &inquiry, summary_begin(&inquiry, problem)};

	if (report.summary)
		print_report(&report);
	json_decref(report.summary);
	inquiry_close(&inquiry);
	return !problem->found;
}
