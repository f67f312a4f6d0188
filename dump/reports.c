#include "dump/reports.h"

#include "dump/compare/compare.h"
#include "dump/compare/condition.h"
#include "dump/output.h"
#include "dump/subject.h"
#include "dump/summary/summary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool format_is(const struct options *options, const char *name)
{
	return strcmp(options->format, name) == 0;
}

/* Folded stacks add up when they are put one after another. */
static bool is_concatenation(const struct options *options)
{
	return comparison_choose(options) == &merge_comparison && format_is(options, "folded") &&
	       options->fail_if.count == 0;
}

bool reports_check(const struct options *options, struct problem *problem)
{
	const struct comparison *comparison = comparison_choose(options);

	if (options->diff && options->scaling)
		problem_set(problem, "give --diff or --scaling, not both");
	if (options->diff && options->paths.count != 2)
		problem_set(problem, "--diff takes two profiles: before and after");
	if (options->work[0] > 0 && !options->diff)
		problem_set(problem, "--work needs --diff");
	if (comparison && !format_is(options, "text") && !format_is(options, "json") &&
	    !is_concatenation(options))
		problem_set(problem, "--format %s takes one profile; %s gives text or json",
			    options->format, comparison->name);
	if (comparison && options->detail)
		problem_set(problem, "--%s takes one profile; --top N shows more rows",
			    options->detail);
	if (options->annotate && !format_is(options, "text") && !format_is(options, "json"))
		problem_set(problem, "--annotate gives text or json");
	if (options->event && !is_concatenation(options) &&
	    (comparison || !format_find(options->format)->events))
		problem_set(problem,
			    "--weight %s: expected normalized, cpu, wait or blame; events weigh "
			    "one profile's text, json, folded and pprof only",
			    options->event);
	if (options->selection.trigger && (options->selection.from_ns || options->selection.to_ns))
		problem_set(problem, "give --before-trigger or --from and --to, not both");
	if (options->selection.extent_ns && !options->selection.trigger)
		problem_set(problem, "--extent needs --before-trigger");
	if (options->per_stage && (comparison || options->selection.stage || !options->output))
		problem_set(problem, "--per-stage takes one profile, -o FILE and no --stage");
	return !problem->found;
}

static bool any_condition_holds(const json_t *report, const struct options *options,
				struct problem *problem)
{
	/* These leave out the rows that did not change. */
	bool rows_optional = options->diff || options->scaling;
	bool holds = false;

	FOR_EACH (condition, &options->fail_if)
		holds |= condition_holds(*condition, report, rows_optional, stderr, problem);
	return holds;
}

static void write_analysis(const struct analysis *analysis, const char *path,
			   const struct options *options, struct problem *problem)
{
	const struct format *format = format_find(options->format);
	struct output output;

	if (!output_open(&output, path, options, problem))
		return;
	if (format->binary && isatty(fileno(output.stream)))
		problem_set(problem, "--format %s is not for a terminal: give -o FILE",
			    format->name);
	else
		format->write(output.stream, analysis, options, problem);
	output_close(&output, problem);
}

/* "out/report.html" becomes "out/report.2-solve.html". The caller frees it. */
static char *stage_path(const char *path, size_t index, const char *stage)
{
	const char *extension = strrchr(basename(path), '.') ?: path + strlen(path);
	char *name = xasprintf("%zu%s%.64s", index, *stage ? "-" : "", stage);

	for (char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && *letter != '-')
			*letter = '_';
	char *result = xasprintf("%.*s.%s%s", (int)(extension - path), path, name, extension);

	free(name);
	return result;
}

static void write_stages(const struct profile *profile, const struct options *options,
			 struct problem *problem)
{
	struct options staged = *options;
	struct view view;

	for (size_t i = 0; i < profile->stages.count && !problem->found; i++) {
		staged.selection.stage = profile->stages.items[i].name;
		if (!view_open(&view, profile, &staged.selection, problem))
			return;
		struct analysis *analysis = analysis_run(&view);
		char *path = stage_path(options->output, i, staged.selection.stage);

		if (analysis->weights.snapshots > 0) {
			write_analysis(analysis, path, &staged, problem);
			if (!problem->found)
				puts(path);
		}
		free(path);
		analysis_free(analysis);
		view_close(&view);
	}
}

static bool write_one(const struct options *options, struct problem *problem)
{
	struct subject subject;
	json_t *summary = NULL;

	if (!subject_open(&subject, options->paths.items[0], options, problem))
		return false;
	if (options->per_stage)
		write_stages(subject.profile, options, problem);
	else
		write_analysis(subject.analysis, options->output, options, problem);
	if (!problem->found && options->fail_if.count > 0)
		summary = summary_build(subject.analysis, options, problem);
	bool failed = summary && any_condition_holds(summary, options, problem);

	json_decref(summary);
	subject_close(&subject);
	return failed;
}

struct concatenation {
	FILE *out;
	const struct options *options;
	struct problem *problem;
};

static void append_report(const struct analysis *analysis, void *context)
{
	const struct concatenation *all = context;

	format_find(all->options->format)->write(all->out, analysis, all->options, all->problem);
}

static bool write_several(const struct comparison *comparison, const struct options *options,
			  struct problem *problem)
{
	struct output output;
	json_t *report = NULL;

	if (!output_open(&output, options->output, options, problem))
		return false;
	struct page page = page_open(output.stream, options);

	if (is_concatenation(options))
		profiles_visit(options, append_report,
			       &(struct concatenation){output.stream, options, problem}, problem);
	else
		report = comparison->build(options, problem);
	if (report && format_is(options, "json"))
		summary_print(output.stream, report);
	else if (report)
		comparison->print(&page, report);
	bool failed = output_close(&output, problem) && report &&
		      any_condition_holds(report, options, problem);

	json_decref(report);
	return failed;
}

bool reports_write(const struct options *options, struct problem *problem)
{
	const struct comparison *comparison = comparison_choose(options);

	return comparison ? write_several(comparison, options, problem)
			  : write_one(options, problem);
}
