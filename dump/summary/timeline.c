/* The summary's timeline of each CPU. */
#include "dump/drill/timeline.h"

#include "dump/summary/summary.h"

#include <math.h>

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
