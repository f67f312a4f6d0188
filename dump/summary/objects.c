/* The summary's locks, conditions and barriers. */
#include "dump/summary/summary.h"

#include <math.h>
#include <string.h>

#define LONG_NAME 32

/* Of the capacity, for the first screen. */
#define SMALLEST_TOP_SHARE 0.005

/* clang-format off */
static const struct summary_column object_columns[] = {
	{"lost_cpu_s", UNIT_TIME, "CPU lost", "Waiting for it that left a CPU without work.",
	 FIELD(object_row, lost_ns), .whole = "ledger.capacity_s"},
	{"wait_s", UNIT_TIME, "waited", "Summed over threads, so it can exceed the wall time.",
	 FIELD(object_row, wait_ns), .sort = SORT_WAIT},
	{"wait_s", UNIT_STATES, "by state", "The waiting, by the waiter's state.",
	 .least = MEDIUM_PAGE},
	{"blame", UNIT_PARTIES, "blamed on", "What the thread in the way was running.",
	 .least = MEDIUM_PAGE},
	{"acquisitions", UNIT_COUNT, "acquired", "Acquisitions, or calls that could have waited.",
	 FIELD(object_row, acquisitions), .sort = SORT_CALLS, .optional = true},
	{"contended_share", UNIT_SHARE, "contended", "The share of those that had to wait.",
	 .optional = true},
	{"held_s", UNIT_TIME, "held", "Summed over the holders.", FIELD(object_row, held.time_ns),
	 .optional = true},
	{"longest_wait_s", UNIT_TIME, "longest", "The longest wait.", FIELD(object_row, longest_ns),
	 .least = MEDIUM_PAGE, .optional = true},
	{"wait_times", UNIT_HISTOGRAM, "length of waits",
	 "From under 256 ns on the left, doubling with each bar. Sorts by the mean length.",
	 .least = MEDIUM_PAGE},
	{"kind", UNIT_TEXT, .title = "kind"},
	{"label", UNIT_NAME, "object", .sort = SORT_NAME},
	{"contended", UNIT_COUNT, .field = FIELD(object_row, contended)},
	{"normalized_s", UNIT_TIME, .field = FIELD(object_row, normalized_ns), .sort = SORT_TOTAL},
	{"waste_s", UNIT_TIME, .field = FIELD(object_row, state_ns[STATE_WASTING])},
	{"spin_s", UNIT_TIME, .field = FIELD(object_row, state_ns[STATE_SPINNING])},
	{"blocked_s", UNIT_TIME, .field = FIELD(object_row, state_ns[STATE_BLOCKED])},
	{"ready_s", UNIT_TIME, .field = FIELD(object_row, state_ns[STATE_READY])},
	{0},
};

#define PARTY_COLUMNS(type, member)                                                                \
	{"wait_s", UNIT_TIME, "wait", .field = FIELD(type, member)},                               \
	{"wait_s", UNIT_TIME, "share", .whole = "wait_s"}

const struct summary_column site_columns[] = {
	PARTY_COLUMNS(site_row, wait_ns),
	{"contended", UNIT_COUNT, "waits", .field = FIELD(site_row, contended), .optional = true},
	{"acquisitions", UNIT_COUNT, .field = FIELD(site_row, acquisitions)},
	{"label", UNIT_NAME, .title = "who waited"},
	{0},
};

const struct summary_column blame_columns[] = {
	PARTY_COLUMNS(charge, time_ns),
	{"label", UNIT_NAME, .title = "who made them wait"},
	{0},
};

const struct summary_column instance_columns[] = {
	PARTY_COLUMNS(instance_row, wait_ns),
	{"contended", UNIT_COUNT, "waits", .field = FIELD(instance_row, contended), .optional = true},
	{"name", UNIT_NAME, .title = "hottest instances"},
	{0},
};
/* clang-format on */

/* A long "KIND in FUNCTION" would be cut in the part that tells it from others. */
struct phrase say_object_label(const struct profile *profile, int32_t object)
{
	struct phrase name = say_object(profile, object);
	struct phrase kind = say("%s in ", object_kind_name(profile->objects.items[object].kind));

	if (strlen(name.text) > LONG_NAME && strncmp(name.text, kind.text, strlen(kind.text)) == 0)
		return say("in %s", name.text + strlen(kind.text));
	return name;
}

static void put_object_lists(json_t *entry, const struct profile *profile,
			     const struct object_row *row)
{
	json_t *blame = json_array();
	json_t *sites = json_array();
	json_t *instances = json_array();
	json_t *creator = json_array();

	FOR_EACH (charge, &row->blame) {
		json_t *item = add_entry(blame);

		put_labelled_location(item, profile, charge->location);
		put_text(item, "function", charge_name(profile, charge));
		if (charge->location < 0)
			put_text(item, "label", charge_name(profile, charge));
		put_fields(item, blame_columns, charge);
	}
	FOR_EACH (site, &row->sites) {
		json_t *item = add_entry(sites);

		put_labelled_location(item, profile, site->location);
		put_fields(item, site_columns, site);
	}
	FOR_EACH (instance, &row->instances) {
		json_t *item = add_entry(instances);

		put_text(item, "name", instance->name);
		put_fields(item, instance_columns, instance);
	}
	FOR_EACH (location, &profile->objects.items[row->object].creator)
		put_labelled_location(add_entry(creator), profile, *location);
	put(entry, "blame", blame);
	put(entry, "sites", sites);
	put(entry, "hottest_instances", instances);
	put(entry, "creator", creator);
}

static void put_distributions(json_t *entry, const struct object_row *row,
			      const struct object_weight *weight)
{
	json_t *waits = row->exact ? json_array() : json_null();
	json_t *queues = json_array();

	for (int bucket = 0; bucket < WAIT_BUCKETS; bucket++)
		if (row->wait_counts[bucket] > 0)
			json_array_append_new(
				waits, json_pack("{so so}", "under_s",
						 summary_seconds(wait_bucket_end_ns(bucket)),
						 "count", summary_count(row->wait_counts[bucket])));
	for (int bucket = 0; bucket < QUEUE_BUCKETS; bucket++)
		if (weight->queue_ns[bucket] > 0)
			json_array_append_new(
				queues, json_pack("{so so}", "up_to",
						  summary_count(queue_bucket_end(bucket)), "wall_s",
						  summary_seconds(weight->queue_ns[bucket])));
	put(entry, "wait_times", waits);
	put(entry, "queue_lengths", queues);
}

static void put_object(json_t *entry, const struct analysis *analysis, int32_t index)
{
	const struct profile *profile = analysis->profile;
	const struct object *object = &profile->objects.items[index];
	const struct object_row *row = &analysis->objects.rows[index];
	const struct object_weight *weight = &analysis->weights.objects[index];
	bool holdable = object_family(profile, index) == FAMILY_LOCK;
	json_t *waited = json_object();

	put_text(entry, "name", object->name);
	put_text(entry, "label", say_object_label(profile, index).text);
	put(entry, "id", json_integer(index));
	put_text(entry, "kind", object_kind_name(object->kind));
	put(entry, "is_lock", json_boolean(holdable));
	put_source(entry, profile, object->file, object->line);
	put(entry, "instances", json_integer(object->instances));
	put_fields(entry, object_columns, row);
	put(entry, "contended_share",
	    summary_number(row->contended / fmax(row->acquisitions, row->contended)));
	put(entry, "mean_waiters",
	    summary_number(share_of(row->wait_ns, analysis->weights.wall_ns)));
	put_parallelism(entry, holdable && row->held.time_ns > 0 ? &row->held : &weight->waited);
	put_parallelism(waited, &weight->waited);
	put(entry, "while_waited", waited);
	put_object_lists(entry, profile, row);
	put_distributions(entry, row, weight);
}

static json_t *build_objects(const struct inquiry *inquiry)
{
	json_t *array = json_array();

	FOR_EACH (object, &inquiry->analysis->objects.ranked)
		put_object(add_entry(array), inquiry->analysis, *object);
	return array;
}

static bool object_is_notable(const json_t *row, const json_t *summary, enum medium medium,
			      bool chosen)
{
	const char *cost = json_is_true(value_at(row, "is_lock")) ? "wait_s" : "lost_cpu_s";

	(void)chosen;
	return medium != MEDIUM_FIRST_SCREEN ||
	       number_at(row, cost) > SMALLEST_TOP_SHARE * number_at(summary, "ledger.capacity_s");
}

const struct summary_table objects_table = {
	.key = "objects",
	.title = "Objects",
	.note = "waits add up over threads, and lose CPU time only while a CPU is free",
	.empty = "none was used",
	.columns = object_columns,
	.build = build_objects,
	.rows_shown = {3, 20},
	.is_notable = object_is_notable,
};
