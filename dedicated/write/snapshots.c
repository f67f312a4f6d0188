#include "dedicated/write/snapshots.h"

#include "dedicated/write/code.h"
#include "dedicated/write/contexts.h"
#include "dedicated/write/sharing.h"

#include <stdlib.h>
#include <string.h>

static enum line_sign line_sign_of(const struct activity *activity)
{
	if (activity->state != STATE_BUSY || !activity->sharing_site)
		return LINE_UNREMARKABLE;
	return activity->sharing_site == LONE_WRITE ? LINE_WRITTEN : LINE_PASSED;
}

/* Returns each activity's index in the profile. Many differ only in ways that names hide. */
static int32_t *write_activities(struct writer *writer)
{
	const struct intern *activities = &writer->facts->series.activities;
	int32_t *indexes = xcalloc(activities->count, sizeof(*indexes));
	struct intern written = {0};
	int32_t *wastes = write_sharing(writer);

	write_array_begin(writer, "activities");
	for (int32_t id = 0; id < (int32_t)activities->count; id++) {
		const struct activity *activity = intern_key(activities, id);
		int32_t row[] = {
			activity->state,
			context_of(writer, activity->where),
			activity->reason,
			activity->object_class < 0 ? -1
						   : writer->class_objects[activity->object_class],
			site_at(writer, activity->site),
			activity->target,
			activity->state == STATE_BLOCKED ? activity->direction : DIRECTION_NONE,
			activity->sharing_site > 0 && activity->state == STATE_BUSY
				? wastes[activity->sharing_site - 1]
				: -1,
			activity->state == STATE_BUSY && activity->where.tail >= 0 &&
				node_at(writer->facts, activity->where.tail)->kind ==
					NODE_MAY_FAULT,
			line_sign_of(activity),
		};
		bool added;

		indexes[id] = intern_add(&written, row, sizeof(row), &added);
		if (added)
			write_element(writer, indexes[id], json_ids(row, ARRAY_LENGTH(row)));
	}
	write_array_end(writer);
	intern_clear(&written);
	free(wastes);
	return indexes;
}

static void add_change(json_t *changes, int32_t thread, int32_t activity, int cpu, int32_t awaited)
{
	const int32_t numbers[] = {thread, activity, cpu, awaited};

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		json_array_append_new(changes, json_integer(numbers[i]));
}

/* Both snapshots' rows are sorted by thread. */
static json_t *snapshot_json(const struct series *series, const struct series_snapshot *before,
			     const struct series_snapshot *snapshot, const int32_t *activities)
{
	const struct series_row *rows = series->rows.items;
	size_t old = before->first_row;
	size_t old_end = old + before->row_count;
	json_t *changes = JSON_ROW(snapshot->duration_ns, snapshot->stage);

	for (size_t i = snapshot->first_row; i < snapshot->first_row + snapshot->row_count; i++) {
		const struct series_row *row = &rows[i];

		/* A row that two threads share can hold both at the moment when it passes on. */
		if (i > snapshot->first_row && row->thread == row[-1].thread)
			continue;
		for (; old < old_end && rows[old].thread < row->thread; old++)
			add_change(changes, rows[old].thread, -1, -1, -1);

		bool is_same = old < old_end && rows[old].thread == row->thread &&
			       activities[rows[old].activity] == activities[row->activity] &&
			       rows[old].cpu == row->cpu && rows[old].awaited == row->awaited;

		while (old < old_end && rows[old].thread == row->thread)
			old++;
		if (!is_same)
			add_change(changes, row->thread, activities[row->activity], row->cpu,
				   row->awaited);
	}
	for (; old < old_end; old++)
		add_change(changes, rows[old].thread, -1, -1, -1);
	return changes;
}

static void write_sets(struct writer *writer, const char *key, const struct intern *sets)
{
	write_array_begin(writer, key);
	for (int32_t id = 0; id < (int32_t)sets->count; id++)
		write_element(writer, id,
			      json_ids(intern_key(sets, id),
				       intern_key_bytes(sets, id) / sizeof(int32_t)));
	write_array_end(writer);
}

static json_t *interval_json(const struct facts *facts, size_t index)
{
	const struct interval *interval = &facts->intervals.items[index];
	bool is_last = index + 1 == facts->intervals.count;
	json_t *cpus = json_array();

	for (size_t cpu = 0; cpu < facts->timed_cpus; cpu++) {
		const uint64_t *ns = facts->interval_cpus.items[index * facts->timed_cpus + cpu].ns;

		json_array_append_new(cpus,
				      JSON_ROW(facts->allowed_cpus.items[cpu], ns[CPU_BUSY],
					       ns[CPU_INTERRUPT], ns[CPU_STEAL], ns[CPU_IDLE]));
	}
	return json_pack("{s:I,s:I,s:I,s:I,s:I,s:I,s:o}", "end_ns",
			 (json_int_t)moment_in_run(facts, is_last ? UINT64_MAX : interval->end_ns),
			 "overhead_ns", (json_int_t)interval->overhead_ns, "periods",
			 (json_int_t)interval->throttling.periods, "throttled_periods",
			 (json_int_t)interval->throttling.throttled_periods, "throttled_ns",
			 (json_int_t)interval->throttling.throttled_ns, "spare_ns",
			 (json_int_t)interval->spare_ns, "cpus", cpus);
}

static void write_moments(struct writer *writer)
{
	const struct facts *facts = writer->facts;

	write_array_begin(writer, "intervals");
	for (size_t i = 0; i < facts->intervals.count; i++) {
		write_element(writer, i, interval_json(facts, i));
		if (facts->intervals.items[i].end_ns >= facts->start_ns + facts->series.duration_ns)
			break;
	}
	write_array_end(writer);
	write_array_begin(writer, "triggers");
	for (size_t i = 0; i < facts->triggers.count; i++)
		write_element(writer, i,
			      json_integer(moment_in_run(facts, facts->triggers.items[i])));
	write_array_end(writer);
}

void write_snapshots(struct writer *writer)
{
	const struct facts *facts = writer->facts;
	const struct series *series = &facts->series;
	const struct series_snapshot none = {0};
	int32_t *activities = write_activities(writer);

	write_array_begin(writer, "snapshots");
	for (size_t i = 0; i < series->snapshots.count; i++) {
		const struct series_snapshot *snapshot = &series->snapshots.items[i];

		write_element(
			writer, i,
			snapshot_json(series, i ? snapshot - 1 : &none, snapshot, activities));
	}
	write_array_end(writer);
	free(activities);
	write_sets(writer, "thread_sets", &series->thread_sets);
	write_sets(writer, "cpu_sets", &facts->cpu_sets);
	write_array_begin(writer, "targets");
	for (int32_t id = 0; id < (int32_t)facts->targets.count; id++)
		write_element(writer, id, json_text(intern_key(&facts->targets, id)));
	write_array_end(writer);
	write_moments(writer);
}
