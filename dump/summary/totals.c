/* The summary's modules, priorities, stages and CPUs. */
#include "dump/drill/totals.h"
#include "dump/drill/stages.h"
#include "dump/drill/timeline.h"
#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>

#define STAGES_ANALYSED 20

json_t *summary_modules(const struct inquiry *inquiry)
{
	module_table modules = modules_tabulate(inquiry->analysis, inquiry->options->sort);
	json_t *array = json_array();

	FOR_EACH (row, &modules) {
		json_t *entry = add_entry(array);

		put_text(entry, "name", module_name(inquiry->analysis->profile, row->module));
		put_times(entry, &row->self, &row->total);
	}
	free(modules.items);
	return array;
}

json_t *summary_priorities(const struct analysis *analysis)
{
	priority_table priorities = priorities_tabulate(analysis);
	json_t *array = json_array();

	FOR_EACH (row, &priorities) {
		json_t *entry = add_entry(array);

		put(entry, "nice", json_integer(row->nice));
		put(entry, "threads", summary_count(row->threads));
		put_seconds(entry, "busy_s", row->state_ns[STATE_BUSY]);
		put_waiting(entry, row->state_ns);
	}
	free(priorities.items);
	return array;
}

static void put_stage_conclusions(json_t *entry, const struct analysis *whole,
				  const struct stage_row *row)
{
	struct view view;
	struct analysis *stage = stage_analyse(&view, whole->view, row->stage);
	json_t *findings = summary_findings(stage->profile, &stage->findings);

	for (size_t i = 0; i < stage->findings.count; i++)
		put(json_array_get(findings, i), "overall_speedup",
		    summary_number(
			    stage_gain_overall(whole, row, stage->findings.items[i].gain.speedup)));
	put(entry, "ledger", summary_ledger(stage));
	put(entry, "findings", findings);
	analysis_free(stage);
}

json_t *summary_stages(const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	stage_table stages =
		stages_tabulate(analysis->view, (size_t)(inquiry->options->top ?: STAGES_ANALYSED));
	json_t *array = json_array();

	FOR_EACH (row, &stages) {
		json_t *entry = add_entry(array);

		put_text(entry, "name", analysis->profile->stages.items[row->stage].name);
		put_seconds(entry, "wall_s", row->run.time_ns);
		put_parallelism(entry, &row->run);
		put(entry, "ledger", NULL);
		put(entry, "findings", NULL);
		if (row->analysed)
			put_stage_conclusions(entry, analysis, row);
	}
	free(stages.items);
	return array;
}

static json_t *summary_spans(const struct profile *profile, const struct cpu_timeline *line)
{
	json_t *array = json_array();

	FOR_EACH (span, &line->spans) {
		const struct thread *thread =
			span->thread < 0 ? NULL : &profile->threads.items[span->thread];
		json_t *entry = add_entry(array);
		json_t *shares = json_object();

		put_seconds(entry, "start_s", (double)span->start_ns);
		put_seconds(entry, "end_s", (double)span->end_ns);
		put_text(entry, "thread", thread ? thread->name : NULL);
		put(entry, "tid", thread ? json_integer(thread->tid) : NULL);
		for (enum cpu_use use = 0; use < USE_COUNT; use++)
			if (span->shares[use] > 0)
				put(shares, cpu_use_name(use),
				    summary_number(round(span->shares[use] * 1e6) / 1e6));
		put(entry, "shares", shares);
	}
	return array;
}

static json_t *summary_index(int32_t index)
{
	return index < 0 ? json_null() : json_integer(index);
}

json_t *summary_timeline(const struct analysis *analysis)
{
	struct timeline timeline = timeline_build(analysis->view);
	json_t *summary = json_object();
	json_t *cpus = json_array();

	FOR_EACH (line, &timeline.cpus) {
		json_t *entry = add_entry(cpus);
		json_t *totals = json_object();

		put(entry, "id", json_integer(line->cpu.id));
		put(entry, "core", summary_index(line->cpu.core));
		put(entry, "package", summary_index(line->cpu.package));
		put(entry, "numa", summary_index(line->cpu.numa));
		for (enum cpu_use use = 0; use < USE_COUNT; use++)
			put_seconds(totals, cpu_use_name(use), line->use_ns[use]);
		put(entry, "totals_s", totals);
		put(entry, "intervals", summary_spans(analysis->profile, line));
	}
	put_seconds(summary, "thread_resolution_s",
		    analysis->weights.wall_ns / (double)analysis->weights.snapshots);
	put_seconds(summary, "kernel_resolution_s", timeline.interval_ns);
	put(summary, "cpus", cpus);
	timeline_free(&timeline);
	return summary;
}
