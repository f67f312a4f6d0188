#include "dump/text/text.h"

#include <math.h>

/* Has one of the two printers. */
struct section {
	size_t flag; /* the offset of its bool in struct options */
	section_printer *print;
	inquiry_printer *inquire;
};

static const struct section sections[] = {
	{offsetof(struct options, parallelism), .print = print_parallelism},
	{offsetof(struct options, stages), .inquire = print_stages},
	{offsetof(struct options, functions), .print = print_functions},
	{offsetof(struct options, top_down), .inquire = print_top_down},
	{offsetof(struct options, bottom_up), .inquire = print_bottom_up},
	{offsetof(struct options, containment), .inquire = print_containment},
	{offsetof(struct options, graph), .print = print_graph},
	{offsetof(struct options, modules), .inquire = print_modules},
	{offsetof(struct options, objects), .print = print_objects},
	{offsetof(struct options, regions), .print = print_regions},
	{offsetof(struct options, io), .print = print_kernel_waits},
	{offsetof(struct options, events), .inquire = print_events},
	{offsetof(struct options, processes), .inquire = print_processes},
	{offsetof(struct options, threads), .print = print_threads},
	{offsetof(struct options, priorities), .inquire = print_priorities},
	{offsetof(struct options, cpus), .inquire = print_cpus},
	{offsetof(struct options, trust), .print = print_trust},
};

struct phrase say_parallelism(const struct parallelism *parallelism)
{
	if (parallelism->time_ns == 0)
		return say("-");
	return say("%s/%s", say_mean(mean_effective(parallelism)).text,
		   say_mean(mean_nominal(parallelism)).text);
}

struct word say_any_time(double ns)
{
	return say_time(ns > 0 ? ns : NAN);
}

static bool is_asked_for(const struct section *section, const struct options *options)
{
	return *(const bool *)((const char *)options + section->flag);
}

static void print_footer(const struct page *page, const struct analysis *analysis)
{
	fputc('\n', page->out);
	if (analysis->weights.snapshots > 0)
		page_paragraph(page, STYLE_FAINT, "",
			       say("Shares are within %.1f points (%s). Stalls on memory and "
				   "undeclared busy-waits (see --spin) count as busy.",
				   100 * sampling_error(analysis, 0.5),
				   say_amount(analysis_snapshots(analysis), "snapshot").text)
				       .text);
	page_paragraph(page, STYLE_FAINT, "More: ",
		       "--top-down, --annotate F, --objects, --threads, --all, --what-if F=2, "
		       "--format html");
}

static void print_sections(const struct page *page, const struct inquiry *inquiry)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		if (!inquiry->options->all && !is_asked_for(&sections[i], inquiry->options))
			continue;
		if (sections[i].print)
			sections[i].print(page, inquiry->analysis);
		else
			sections[i].inquire(page, inquiry);
	}
	if (inquiry->options->annotate)
		print_annotations(page, inquiry);
}

bool text_write(FILE *out, const struct analysis *analysis, const struct options *options,
		struct problem *problem)
{
	const struct section *end = sections + ARRAY_LENGTH(sections);
	struct page page = page_open(out, options);
	bool brief = !options->all && options->what_if.count == 0 && !options->annotate &&
		     options->cores.count == 0;
	struct gain gain = predict_what_if(&analysis->run, &options->what_if, problem);
	struct inquiry inquiry;

	if (problem->found || !inquiry_open(&inquiry, analysis, options, problem))
		return false;
	for (const struct section *section = sections; section < end; section++)
		brief &= !is_asked_for(section, options);
	/* The first screen has nothing to weigh. */
	bool weighed = brief && (options->event || options->weight != METRIC_NORMALIZED);

	brief &= !weighed;
	print_title(&page, analysis);
	print_deadlocks(&page, analysis);
	if (brief || options->all) {
		print_findings(&page, analysis);
		print_outlook(&page, analysis);
		print_ledger(&page, analysis);
	}
	if (brief) {
		print_top_stages(&page, analysis);
		print_top_functions(&page, analysis);
		print_top_objects(&page, analysis);
		print_top_regions(&page, analysis);
	}
	if (options->what_if.count > 0)
		print_what_if(&page, analysis, &options->what_if, gain);
	if (options->cores.count > 0)
		print_projections(&page, analysis, &options->cores);
	if (weighed)
		print_top_down(&page, &inquiry);
	print_sections(&page, &inquiry);
	inquiry_close(&inquiry);
	print_warnings(&page, analysis);
	if (brief)
		print_footer(&page, analysis);
	return true;
}
