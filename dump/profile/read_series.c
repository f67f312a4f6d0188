/* Reads the activities, snapshots and intervals of a profile. */
#include "dump/profile/reader.h"
#include "dump/profile/waste.h"

#include <stdlib.h>
#include <sys/param.h>

#define CHANGE_CELLS 4

/* A small file can stand for much work. These are far above what the sampler writes. */
#define MAX_THREAD_SAMPLES (64 << 20)
#define MAX_STACK_FRAMES (128 << 20)

static void read_line_use(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->wastes.items[profile->wastes.count - 1].uses,
		    {read_string(reader, entry, "memory"), read_string(reader, entry, "variable"),
		     read_string(reader, entry, "instance"),
		     read_optional(reader, field(entry, "file"), profile->files.count),
		     read_small(reader, field(entry, "line")),
		     read_index(reader, field(entry, "location"), profile->locations.count),
		     read_small(reader, field(entry, "offset")), read_flag(entry, "writes"),
		     read_indexes(reader, json_object_get(entry, "threads"), "threads",
				  profile->threads.count)});
}

static void read_waste(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->wastes,
		    {(enum waste_kind)read_index(reader, field(entry, "kind"), WASTE_KIND_COUNT),
		     read_string(reader, entry, "name"),
		     read_optional(reader, field(entry, "object"), profile->objects.count),
		     .function = read_optional(reader, field(entry, "function"),
					       profile->functions.count),
		     .work_percent =
			     (int32_t)read_integer(reader, field(entry, "work_percent"), 0, 100),
		     .may_be_free = read_flag(entry, "rough"),
		     .is_interleaved = read_flag(entry, "interleaved")});
	read_entries(reader, entry, "uses", read_line_use);
}

static void read_activity(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;
	struct activity activity = {
		.state =
			(enum thread_state)read_index(reader, cell(row, 0, "state"), STATE_WASTING),
		.context = read_optional(reader, cell(row, 1, "context"), profile->contexts.count),
		.reason =
			(enum wait_reason)read_index(reader, cell(row, 2, "reason"), REASON_COUNT),
		.object = read_optional(reader, cell(row, 3, "object"), profile->objects.count),
		.site = read_optional(reader, cell(row, 4, "site"), profile->locations.count),
		.target = read_optional(reader, cell(row, 5, "target"), profile->targets.count),
		.waste = profile->version < 2 ? PROFILE_NONE
					      : read_optional(reader, cell(row, 7, "waste"),
							      profile->wastes.count),
		.may_fault =
			profile->version >= 2 && read_amount(reader, cell(row, 8, "may_fault")),
		.line = profile->version < 2
				? LINE_UNREMARKABLE
				: (enum line_sign)MIN(LINE_PASSED,
						      read_amount(reader, cell(row, 9, "line"))),
	};
	bool waits = activity.state == STATE_SPINNING || activity.state == STATE_BLOCKED;

	if (activity.state == STATE_BUSY)
		activity.reason = REASON_NONE;
	if ((activity.reason == REASON_OBJECT && activity.object < 0) ||
	    (activity.reason == REASON_NONE && waits))
		activity.reason = REASON_UNKNOWN;
	if (activity.reason != REASON_OBJECT)
		activity.object = PROFILE_NONE;
	if (profile->version >= 2 &&
	    (activity.reason == REASON_IO || activity.reason == REASON_REQUEST))
		activity.direction = (enum wait_direction)read_integer(
			reader, cell(row, 6, "direction"), 0, DIRECTION_COUNT - 1);
	VECTOR_PUSH(&profile->activities, activity);
}

static void read_change(struct reader *reader, const struct row *row, size_t at)
{
	struct profile *profile = reader->profile;
	struct sample change = {
		.thread = read_index(reader, cell(row, at, "thread"), profile->threads.count),
		.activity = read_optional(reader, cell(row, at + 1, "activity"),
					  profile->activities.count),
		.cpu = read_optional(reader, cell(row, at + 2, "cpu"), PROFILE_MAX_CPUS),
		.awaited =
			(int32_t)read_integer(reader, cell(row, at + 3, "awaited"), AWAITED_NEVER,
					      (int64_t)profile->thread_sets.count - 1),
	};

	VECTOR_PUSH(&profile->changes, change);
}

static int64_t series_end_ns(const struct profile *profile)
{
	if (profile->snapshots.count == 0)
		return 0;
	const struct snapshot *last = &profile->snapshots.items[profile->snapshots.count - 1];

	return last->start_ns + last->duration_ns;
}

static void read_snapshot(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;
	int64_t start_ns = series_end_ns(profile);
	struct snapshot snapshot = {
		.start_ns = start_ns,
		.duration_ns =
			read_integer(reader, cell(row, 0, "duration_ns"), 0, MAX_AMOUNT - start_ns),
		.stage = read_optional(reader, cell(row, 1, "stage"), profile->stages.count),
		.first_change = (uint32_t)profile->changes.count,
		.change_count = (uint32_t)(row->length - 2) / CHANGE_CELLS,
	};

	if ((row->length - 2) % CHANGE_CELLS != 0)
		reader_fail(reader, "the last change", "is incomplete");
	for (size_t i = 0; i < snapshot.change_count; i++)
		read_change(reader, row, 2 + i * CHANGE_CELLS);
	VECTOR_PUSH(&profile->snapshots, snapshot);
}

static void read_cpu_times(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->intervals.items[profile->intervals.count - 1].cpus,
		    {read_index(reader, cell(row, 0, "id"), PROFILE_MAX_CPUS),
		     read_amount(reader, cell(row, 1, "busy_ns")),
		     read_amount(reader, cell(row, 2, "interrupt_ns")),
		     read_amount(reader, cell(row, 3, "steal_ns")),
		     read_amount(reader, cell(row, 4, "idle_ns"))});
}

static void read_interval(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;
	size_t count = profile->intervals.count;
	int64_t start_ns = count > 0 ? profile->intervals.items[count - 1].end_ns : 0;
	struct interval interval = {
		.start_ns = start_ns,
		.end_ns = read_integer(reader, field(entry, "end_ns"), start_ns, MAX_AMOUNT),
		.overhead_ns = read_amount(reader, field(entry, "overhead_ns")),
		.periods = read_amount(reader, field(entry, "periods")),
		.throttled_periods = read_amount(reader, field(entry, "throttled_periods")),
		.throttled_ns = read_amount(reader, field(entry, "throttled_ns")),
		.spare_ns = read_amount(reader, field(entry, "spare_ns")),
	};

	VECTOR_PUSH(&profile->intervals, interval);
	read_nested_rows(reader, entry, "cpus", 5, read_cpu_times);
}

static void read_trigger(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->triggers, read_amount(reader, value_of(entry, "the moment")));
}

static void check_length(struct reader *reader)
{
	const struct profile *profile = reader->profile;
	double series_ns = (double)series_end_ns(profile);
	double wall_ns = (double)profile->run.wall_ns;
	double slack_ns = 1e6 + wall_ns / 100;

	if (profile->snapshots.count > 0 &&
	    (series_ns > wall_ns + slack_ns || series_ns < wall_ns - slack_ns))
		problem_set(reader->problem,
			    "inconsistent profile: the snapshots last %g s but the run %g s",
			    series_ns / NS_PER_S, wall_ns / NS_PER_S);
}

static int64_t count_thread_samples(const struct profile *profile)
{
	bool *present = xcalloc(profile->threads.count, sizeof(*present));
	int64_t present_count = 0;
	int64_t samples = 0;

	FOR_EACH (snapshot, &profile->snapshots) {
		for (uint32_t i = 0; i < snapshot->change_count; i++) {
			struct sample change = profile->changes.items[snapshot->first_change + i];

			present_count += (change.activity >= 0) - present[change.thread];
			present[change.thread] = change.activity >= 0;
		}
		samples += present_count;
	}
	free(present);
	return samples;
}

static void check_work(struct reader *reader)
{
	const struct profile *profile = reader->profile;
	int64_t frames = 0;

	FOR_EACH (activity, &profile->activities)
		if (activity->context >= 0)
			frames += profile->contexts.items[activity->context].depth;
	if (frames > MAX_STACK_FRAMES)
		problem_set(reader->problem, "too large: over %d stack frames", MAX_STACK_FRAMES);
	if (count_thread_samples(profile) > MAX_THREAD_SAMPLES)
		problem_set(reader->problem, "too large: over %d thread samples",
			    MAX_THREAD_SAMPLES);
}

static void declare_recorded_waste(struct profile *profile)
{
	struct wasted_part *parts = xcalloc(profile->activities.count, sizeof(*parts));

	for (size_t i = 0; i < profile->activities.count; i++) {
		int32_t waste = profile->activities.items[i].waste;

		if (waste >= 0)
			parts[i] = (struct wasted_part){
				waste, 1 - profile->wastes.items[waste].work_percent / 100.0};
	}
	profile_declare_waste(profile, parts);
	free(parts);
}

void read_series(struct reader *reader, const struct document *document)
{
	read_entries(reader, document->root, "wastes", read_waste);
	read_rows(reader, &document->activities, "activities", 6, read_activity);
	read_rows(reader, &document->snapshots, "snapshots", 2, read_snapshot);
	read_entries(reader, document->root, "intervals", read_interval);
	read_entries(reader, document->root, "triggers", read_trigger);
	if (reader->problem->found)
		return;
	check_length(reader);
	check_work(reader);
	if (!reader->problem->found)
		declare_recorded_waste(reader->profile);
}
