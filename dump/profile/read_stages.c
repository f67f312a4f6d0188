/* Reads the exact counters of a profile. */
#include "dump/profile/reader.h"

static struct stage *last_stage(const struct reader *reader)
{
	return &reader->profile->stages.items[reader->profile->stages.count - 1];
}

static int32_t read_function_cell(struct reader *reader, const struct row *row, size_t column)
{
	return read_index(reader, cell(row, column, "function"), reader->profile->functions.count);
}

static int32_t read_object_value(struct reader *reader, struct value value)
{
	return read_index(reader, value, reader->profile->objects.count);
}

static void read_arc(struct reader *reader, const struct row *row)
{
	VECTOR_PUSH(
		&last_stage(reader)->arcs,
		{read_optional(reader, cell(row, 0, "caller"), reader->profile->functions.count),
		 read_function_cell(reader, row, 1), read_amount(reader, cell(row, 2, "calls"))});
}

static void read_site(struct reader *reader, const struct row *row)
{
	struct site site = {
		.object = read_object_value(reader, cell(row, 0, "object")),
		.location = read_optional(reader, cell(row, 1, "location"),
					  reader->profile->locations.count),
		.acquisitions = read_amount(reader, cell(row, 2, "acquisitions")),
		.contended = read_amount(reader, cell(row, 3, "contended")),
		.wait_ns = read_amount(reader, cell(row, 4, "wait_ns")),
	};

	VECTOR_PUSH(&last_stage(reader)->sites, site);
}

static void read_waits(struct reader *reader, const struct row *row)
{
	struct waits waits = {
		.object = read_object_value(reader, cell(row, 0, "object")),
		.longest_ns = read_amount(reader, cell(row, 1, "longest_ns")),
		.unlock_ns = read_amount(reader, cell(row, 2, "unlock_ns")),
	};

	for (size_t bucket = 0; bucket < WAIT_BUCKETS; bucket++)
		waits.counts[bucket] = read_amount(reader, cell(row, 3 + bucket, "count"));
	VECTOR_PUSH(&last_stage(reader)->waits, waits);
}

static void read_hold(struct reader *reader, const struct row *row)
{
	struct hold_row hold = {
		.object = read_object_value(reader, cell(row, 0, "object")),
		.timed_count = read_amount(reader, cell(row, 1, "timed_count")),
		.exclusive_ns = read_amount(reader, cell(row, 2, "exclusive_ns")),
		.shared_ns = read_amount(reader, cell(row, 3, "shared_ns")),
		.hottest_ns = read_amount(reader, cell(row, 4, "hottest_ns")),
	};

	VECTOR_PUSH(&last_stage(reader)->holds, hold);
}

static void read_instance(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&last_stage(reader)->instances,
		    {read_object_value(reader, field(entry, "object")),
		     read_string(reader, entry, "name"),
		     read_amount(reader, field(entry, "contended")),
		     read_amount(reader, field(entry, "wait_ns"))});
}

static void read_region(struct reader *reader, const struct row *row)
{
	struct region region = {
		.function = read_function_cell(reader, row, 0),
		.executions = read_amount(reader, cell(row, 1, "executions")),
		.wall_ns = read_amount(reader, cell(row, 2, "wall_ns")),
		.members = read_amount(reader, cell(row, 3, "members")),
		.team_ns = read_amount(reader, cell(row, 4, "team_ns")),
		.work_ns = read_amount(reader, cell(row, 5, "work_ns")),
		.barrier_ns = read_amount(reader, cell(row, 6, "barrier_ns")),
		.lock_ns = read_amount(reader, cell(row, 7, "lock_ns")),
		.task_ns = read_amount(reader, cell(row, 8, "task_ns")),
	};

	VECTOR_PUSH(&last_stage(reader)->regions, region);
}

static void read_event_count(struct reader *reader, const struct row *row)
{
	const struct profile *profile = reader->profile;

	VECTOR_PUSH(&last_stage(reader)->events,
		    {read_index(reader, cell(row, 0, "event"), profile->events.count),
		     read_optional(reader, cell(row, 1, "context"), profile->contexts.count),
		     read_amount(reader, cell(row, 2, "count")),
		     read_integer(reader, cell(row, 3, "amount"), -MAX_AMOUNT, MAX_AMOUNT)});
}

static void read_piece_count(struct reader *reader, const struct row *row)
{
	VECTOR_PUSH(&last_stage(reader)->pieces,
		    {read_function_cell(reader, row, 0),
		     (enum piece_kind)read_index(reader, cell(row, 1, "kind"), PIECE_KIND_COUNT),
		     read_amount(reader, cell(row, 2, "count")),
		     read_amount(reader, cell(row, 3, "iterations"))});
}

static void read_futile_wakeups(struct reader *reader, const struct row *row)
{
	VECTOR_PUSH(
		&last_stage(reader)->futile_wakeups,
		{read_object_value(reader, cell(row, 0, "object")),
		 read_optional(reader, cell(row, 1, "location"), reader->profile->locations.count),
		 read_amount(reader, cell(row, 2, "count"))});
}

static void read_stage(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->stages, {.name = read_string(reader, entry, "name")});
	read_nested_rows(reader, entry, "arcs", 3, read_arc);
	read_nested_rows(reader, entry, "sites", 5, read_site);
	read_nested_rows(reader, entry, "waits", 3, read_waits);
	read_nested_rows(reader, entry, "holds", 5, read_hold);
	read_entries(reader, entry, "instances", read_instance);
	read_nested_rows(reader, entry, "regions", 9, read_region);
	read_nested_rows(reader, entry, "events", 4, read_event_count);
	read_nested_rows(reader, entry, "pieces", 4, read_piece_count);
	read_nested_rows(reader, entry, "futile_wakeups", 3, read_futile_wakeups);
}

static void read_event(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->events,
		    {read_string(reader, entry, "name"), read_flag(entry, "estimated")});
}

void read_stages(struct reader *reader, const json_t *root)
{
	read_entries(reader, root, "events", read_event);
	read_entries(reader, root, "stages", read_stage);
	if (reader->profile->stages.count == 0)
		VECTOR_PUSH(&reader->profile->stages, {.name = ""});
}
