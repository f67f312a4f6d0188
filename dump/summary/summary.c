#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>

static json_t *summary_histogram(const double *times_ns, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, summary_seconds(times_ns[i]));
	return array;
}

static json_t *summary_over_time(const struct analysis *analysis)
{
	json_t *array = json_array();

	for (int part = 0; part < TIME_PARTS; part++) {
		json_t *entry = add_entry(array);

		put_seconds(entry, "from_s", part_start_ns(analysis->view, part));
		put_seconds(entry, "to_s", part_start_ns(analysis->view, part + 1));
		put_parallelism(entry, &analysis->weights.parts[part]);
	}
	return array;
}

static json_t *summary_quota(const struct analysis *analysis)
{
	const struct machine *machine = &analysis->profile->machine;
	const struct load *load = &analysis->run.load;

	if (machine->quota_ns == 0)
		return json_null();
	json_t *quota = json_object();

	put(quota, "cpus", summary_number((double)machine->quota_ns / (double)machine->period_ns));
	put(quota, "throttled_share",
	    summary_number(share_of(load->throttled_periods, load->periods)));
	put_seconds(quota, "longest_stall_s", analysis->run.longest_stall_ns);
	return quota;
}

static struct phrase say_selection(const struct analysis *analysis)
{
	const struct view *view = analysis->view;
	double run_ns = (double)analysis->profile->run.wall_ns;
	struct phrase selection = {""};

	if (fabs(analysis_wall_ns(analysis) - run_ns) > run_ns / 100)
		selection = say(" of %s", say_time(run_ns).text);
	if (view->trigger > 0)
		selection = say("%s, before trigger %d at %s%s", selection.text, view->trigger,
				say_time((double)view->to_ns).text, view->stage < 0 ? "," : "");
	if (view->stage >= 0)
		selection = say("%s, in stage \"%s\",", selection.text,
				analysis->profile->stages.items[view->stage].name);
	return selection;
}

static struct phrase say_run(const struct analysis *analysis, double threads)
{
	struct phrase facts =
		say("%s%s with %s%s on %s.", say_time(analysis_wall_ns(analysis)).text,
		    say_selection(analysis).text, say_amount(threads, "thread").text,
		    analysis->view->filters_samples ? " selected" : "",
		    say_amount(analysis->cpus, "CPU").text);

	if (analysis->weights.snapshots == 0)
		return facts;
	return say("%s Parallelism: %s effective, %s nominal.", facts.text,
		   say_mean(mean_effective(&analysis->weights.run)).text,
		   say_mean(mean_nominal(&analysis->weights.run)).text);
}

static void put_run(json_t *summary, const struct analysis *analysis)
{
	const struct weights *weights = &analysis->weights;
	const struct run *run = &analysis->profile->run;
	double threads = 0;

	FOR_EACH (row, &analysis->threads)
		threads += row->count;
	put(summary, "command", summary_texts(&run->command));
	put_seconds(summary, "wall_s", analysis_wall_ns(analysis));
	put(summary, "cpus", summary_number(analysis->cpus));
	put_seconds(summary, "none_busy_s", weights->none_busy_ns);
	put(summary, "complete", json_boolean(run->end == END_EXIT || run->end == END_DETACHED));
	put_parallelism(summary, &weights->run);
	put(summary, "thread_count", summary_count(threads));
	put_text(summary, "description", say_run(analysis, threads).text);
	put_text(summary, "verdict", analysis->verdict);
	put(summary, "parallelism",
	    json_pack("{so so so}", "over_time", summary_over_time(analysis), "effective_s",
		      summary_histogram(weights->effective_ns.items, weights->effective_ns.count),
		      "nominal_s",
		      summary_histogram(weights->nominal_ns.items, weights->nominal_ns.count)));
}

static json_t *summary_triggers(const struct profile *profile)
{
	json_t *array = json_array();

	FOR_EACH (moment_ns, &profile->triggers)
		json_array_append_new(array, summary_seconds((double)*moment_ns));
	return array;
}

json_t *summary_begin(const struct inquiry *inquiry, struct problem *problem)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct options *options = inquiry->options;
	const struct view *view = analysis->view;
	struct gain gain = predict_what_if(&analysis->run, &options->what_if, problem);

	if (problem->found)
		return NULL;
	json_t *summary = json_object();
	char *outlook = projection_outlook(analysis);

	put_run(summary, analysis);
	put(summary, "deadlocks", summary_deadlocks(analysis));
	put(summary, "findings", summary_findings(analysis, &analysis->findings));
	if (options->what_if.count > 0)
		put(summary, "what_if", summary_what_if(analysis, &options->what_if, gain));
	if (options->cores.count > 0)
		put_projections(summary, analysis, &options->cores);
	put_text(summary, "outlook", outlook);
	free(outlook);
	put(summary, "ledger", summary_ledger(analysis));
	put(summary, "quota", summary_quota(analysis));
	put(summary, "warnings", summary_warnings(analysis));
	put(summary, "trust", summary_trust(analysis));
	put_seconds(summary, "from_s", (double)view->from_ns);
	put_seconds(summary, "to_s", fmin((double)view->to_ns, (double)view->profile->run.wall_ns));
	put(summary, "triggers_s", summary_triggers(view->profile));
	return summary;
}

static void put_details(json_t *summary, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct options *options = inquiry->options;

	for (const struct summary_table *const *table = summary_tables; *table; table++)
		summary_rows(summary, *table, inquiry);
	put(summary, "events", summary_events(analysis->view));
	put(summary, "weight", summary_weighing(inquiry));
	if (options->graph || options->all)
		put(summary, "call_graph", summary_call_graph(analysis));
	if (options->top_down || options->all)
		put(summary, "top_down", summary_tree(inquiry, tree_top_down));
	if (options->bottom_up || options->all)
		put(summary, "bottom_up", summary_tree(inquiry, tree_bottom_up));
	if (options->containment || options->all)
		put(summary, "containment", summary_tree(inquiry, tree_containment));
	if (options->cpus || options->all)
		put(summary, "timeline", summary_timeline(analysis));
	if (options->annotate)
		put(summary, "annotations", summary_annotations(inquiry));
}

json_t *summary_build(const struct analysis *analysis, const struct options *options,
		      struct problem *problem)
{
	struct inquiry inquiry;

	if (!inquiry_open(&inquiry, analysis, options, problem))
		return NULL;
	json_t *summary = summary_begin(&inquiry, problem);

	if (summary)
		put_details(summary, &inquiry);
	inquiry_close(&inquiry);
	return summary;
}

void summary_print(FILE *out, const json_t *summary)
{
	json_dumpf(summary, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
	fputc('\n', out);
}

/* Not in summary_build(): --fail-if must see every row. */
static void keep_top_rows(json_t *summary, size_t top)
{
	static const char *const tables[] = {"findings",   "functions",  "objects",  "regions",
					     "io",         "groups",     "threads",  "modules",
					     "priorities", "call_graph", "processes"};

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		json_t *rows = json_object_get(summary, tables[i]);

		while (json_array_size(rows) > top)
			json_array_remove(rows, json_array_size(rows) - 1);
	}
}

bool summary_write(FILE *out, const struct analysis *analysis, const struct options *options,
		   struct problem *problem)
{
	json_t *summary = summary_build(analysis, options, problem);

	if (!summary)
		return false;
	if (options->top > 0)
		keep_top_rows(summary, (size_t)options->top);
	summary_print(out, summary);
	json_decref(summary);
	return true;
}
