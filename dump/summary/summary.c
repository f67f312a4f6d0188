#include "dump/summary/summary.h"

#include "dump/profile/trust.h"

#include <math.h>
#include <stdlib.h>

static json_t *summary_texts(const string_list *texts)
{
	json_t *array = json_array();

	FOR_EACH (text, texts)
		json_array_append_new(array, json_string(*text));
	return array;
}

json_t *summary_ledger(const struct analysis *analysis)
{
	json_t *ledger = json_object();
	json_t *lost = json_object();

	put_seconds(ledger, "capacity_s", analysis->ledger.capacity_ns);
	put_seconds(ledger, "busy_s", analysis->ledger.busy_ns);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		put_seconds(lost, cause_name(cause), analysis->ledger.lost_ns[cause]);
	put(ledger, "lost_s", lost);
	return ledger;
}

static void put_gain(json_t *entry, const char *key, struct gain gain)
{
	put(entry, key, summary_number(gain.speedup));
	put(entry, "speedup_low", summary_number(gain.low));
	put(entry, "speedup_high", summary_number(gain.high));
}

json_t *summary_findings(const struct profile *profile, const finding_list *findings)
{
	json_t *array = json_array();

	FOR_EACH (finding, findings) {
		json_t *entry = add_entry(array);
		int32_t object = finding->suspect->object;

		put_text(entry, "cause", cause_name(finding->suspect->cause));
		put_text(entry, "object", object < 0 ? NULL : profile->objects.items[object].name);
		put_location(entry, profile, finding->location);
		if (finding->function >= 0 && finding->location < 0) {
			const struct function *function =
				&profile->functions.items[finding->function];

			put_text(entry, "function", function->name);
			put_source(entry, profile, function->file, function->line);
		}
		put(entry, "command",
		    finding->process < 0
			    ? NULL
			    : summary_texts(&profile->processes.items[finding->process].command));
		put_seconds(entry, "lost_cpu_s", finding->suspect->lost_ns);
		put_gain(entry, "predicted_speedup", finding->gain);
		put_text(entry, "title", finding->title);
		put_text(entry, "evidence", finding->evidence);
		put_text(entry, "hint", finding->hint);
	}
	return array;
}

static json_t *summary_deadlock(const struct profile *profile, const struct deadlock *deadlock)
{
	json_t *threads = json_array();
	json_t *objects = json_array();
	json_t *waits = json_array();

	FOR_EACH (wait, &deadlock->waits) {
		json_t *entry = add_entry(waits);

		put_text(entry, "thread", profile->threads.items[wait->thread].name);
		put_text(entry, "object", profile->objects.items[wait->object].name);
		put(entry, "stuck_at", summary_location(profile, wait->location));
		put_seconds(entry, "stuck_s", wait->stuck_ns);
		put_text(entry, "holder", profile->threads.items[wait->holder].name);
		put(entry, "taken_at", summary_location(profile, wait->taken_at));
		json_array_append(threads, json_object_get(entry, "thread"));
		if (!deadlock->abandoned || json_array_size(objects) == 0)
			json_array_append(objects, json_object_get(entry, "object"));
	}
	if (deadlock->abandoned)
		json_array_append(threads, json_object_get(json_array_get(waits, 0), "holder"));
	return json_pack("{ss so so so}", "kind", deadlock->abandoned ? "holder_exited" : "cycle",
			 "threads", threads, "objects", objects, "waits", waits);
}

static json_t *summary_deadlocks(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (deadlock, &analysis->deadlocks)
		json_array_append_new(array, summary_deadlock(analysis->profile, deadlock));
	return array;
}

static json_t *summary_warnings(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (warning, &analysis->warnings)
		json_array_append_new(array, json_pack("{ss ss sI}", "code", warning->code,
						       "message", warning->message, "count",
						       (json_int_t)warning->count));
	return array;
}

static json_t *summary_ceilings(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (ceiling, &analysis->ceilings) {
		json_t *entry = add_entry(array);
		bool lock = ceiling->object >= 0;

		put_text(entry, "cause", cause_name(lock ? CAUSE_CONTENTION : CAUSE_SERIAL));
		put_text(entry, "object",
			 lock ? analysis->profile->objects.items[ceiling->object].name : NULL);
		put_seconds(entry, "serial_s", ceiling->serial_ns);
		put(entry, "max_speedup", summary_number(ceiling->speedup));
	}
	return array;
}

static json_t *summary_histogram(const double *times_ns, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, summary_seconds(times_ns[i]));
	return array;
}

static json_t *summary_trust(const struct analysis *analysis)
{
	const struct sampler *sampler = &analysis->profile->sampler;
	json_t *trust = json_object();

	put(trust, "snapshots", json_integer(sampler->snapshots));
	put(trust, "snapshots_used", summary_count(analysis_snapshots(analysis)));
	put(trust, "sampling_error", summary_number(sampling_error(analysis, 0.5)));
	put_text(trust, "placement", sampler->placement);
	put_seconds(trust, "sampler_cpu_s", (double)sampler->cpu_ns);
	put(trust, "stacks", json_integer(sampler->stacks));
	put(trust, "rooted_stacks", json_integer(sampler->rooted_stacks));
	put_seconds(trust, "other_cpu_s", analysis->run.load.other_ns);
	put(trust, "exact_counts",
	    json_boolean(analysis->view->exact && profile_counts_are_whole(analysis->profile)));
	put(trust, "dropped_nothing", json_boolean(profile_dropped_nothing(analysis->profile)));
	return trust;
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

static void put_run(json_t *summary, const struct analysis *analysis)
{
	const struct weights *weights = &analysis->weights;
	const struct run *run = &analysis->profile->run;

	put(summary, "command", summary_texts(&run->command));
	put_seconds(summary, "wall_s", analysis_wall_ns(analysis));
	put(summary, "cpus", summary_number(analysis->cpus));
	put_seconds(summary, "none_busy_s", weights->none_busy_ns);
	put(summary, "complete", json_boolean(run->end == END_EXIT));
	put_parallelism(summary, &weights->run);
	put_text(summary, "verdict", analysis->verdict);
	put(summary, "parallelism",
	    json_pack("{so so}", "effective_s",
		      summary_histogram(weights->effective_ns.items, weights->effective_ns.count),
		      "nominal_s",
		      summary_histogram(weights->nominal_ns.items, weights->nominal_ns.count)));
}

static json_t *summary_what_if(const struct analysis *analysis, const string_list *changes,
			       struct gain gain)
{
	json_t *entry = json_pack("{so so}", "changes", summary_texts(changes), "predicted_wall_s",
				  summary_seconds(analysis->weights.wall_ns / gain.speedup));

	put_gain(entry, "predicted_speedup", gain);
	return entry;
}

static void put_projections(json_t *summary, const struct analysis *analysis,
			    const index_list *cores)
{
	json_t *array = json_array();
	char *assumptions = projection_assumptions(&analysis->run);

	FOR_EACH (cpus, cores) {
		struct projection projection = projection_make(analysis, *cpus);
		json_t *entry = add_entry(array);

		put(entry, "cpus", json_integer(*cpus));
		put_gain(entry, "speedup", projection.gain);
		put(entry, "findings", summary_findings(analysis->profile, &projection.findings));
		findings_free(&projection.findings);
	}
	put(summary, "projection", array);
	put_text(summary, "projection_assumptions", assumptions);
	free(assumptions);
}

static json_t *summary_triggers(const struct profile *profile)
{
	json_t *array = json_array();

	FOR_EACH (moment_ns, &profile->triggers)
		json_array_append_new(array, summary_seconds((double)*moment_ns));
	return array;
}

static void put_details(json_t *summary, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct options *options = inquiry->options;
	const struct view *view = analysis->view;

	put_seconds(summary, "from_s", (double)view->from_ns);
	put_seconds(summary, "to_s", fmin((double)view->to_ns, (double)view->profile->run.wall_ns));
	put(summary, "triggers_s", summary_triggers(view->profile));
	put(summary, "stages", summary_stages(inquiry));
	put(summary, "modules", summary_modules(inquiry));
	put(summary, "priorities", summary_priorities(analysis));
	put(summary, "events", summary_events(view));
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
	struct gain gain = predict_what_if(&analysis->run, &options->what_if, problem);
	struct inquiry inquiry;

	if (problem->found || !inquiry_open(&inquiry, analysis, options, problem))
		return NULL;
	json_t *summary = json_object();
	char *outlook = projection_outlook(analysis);

	put_run(summary, analysis);
	put(summary, "deadlocks", summary_deadlocks(analysis));
	put(summary, "findings", summary_findings(analysis->profile, &analysis->findings));
	if (options->what_if.count > 0)
		put(summary, "what_if", summary_what_if(analysis, &options->what_if, gain));
	if (options->cores.count > 0)
		put_projections(summary, analysis, &options->cores);
	put_text(summary, "outlook", outlook);
	free(outlook);
	put(summary, "ledger", summary_ledger(analysis));
	put(summary, "ceilings", summary_ceilings(analysis));
	put(summary, "quota", summary_quota(analysis));
	put(summary, "warnings", summary_warnings(analysis));
	put(summary, "trust", summary_trust(analysis));
	put(summary, "functions", summary_functions(analysis));
	put(summary, "objects", summary_objects(analysis));
	put(summary, "regions", summary_regions(analysis));
	put(summary, "io", summary_kernel_waits(analysis));
	put(summary, "processes", summary_processes(&inquiry));
	put(summary, "groups", summary_groups(analysis));
	put(summary, "threads", summary_threads(analysis));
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
