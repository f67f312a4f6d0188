#include "dedicated/write/counters.h"

#include "dedicated/write/code.h"
#include "dedicated/write/contexts.h"
#include "dedicated/write/objects.h"

#include <stdlib.h>
#include <string.h>

#define HOTTEST_INSTANCES 8

struct wait_row {
	int64_t longest_ns;
	int64_t unlock_ns;
	int64_t buckets[WAIT_BUCKETS];
};

struct hold_sums {
	int64_t timed_count;
	int64_t exclusive_ns;
	int64_t shared_ns;
	int64_t hottest_ns;
};

struct instance_row {
	int32_t object;
	int32_t object_class;
	uint64_t key;
	struct counter_value value;
};

/* Keyed by pairs of the profile's ids, since several codes can have one name. */
struct stage_tables {
	struct intern arcs;    /* calls */
	struct intern sites;   /* acquisitions, contended, wait_ns */
	struct intern events;  /* count, amount */
	struct intern waits;   /* struct wait_row */
	struct intern holds;   /* struct hold_sums */
	struct intern regions; /* a counter_value per region_part */
	struct intern pieces;  /* count, iterations */
	struct intern futile;  /* wake-ups */
	VECTOR(struct instance_row) instances;
	const struct intern *hooked; /* of all stages: see hooked_functions() */
};

static void *pair_entry(struct intern *table, int32_t first, int32_t second)
{
	return intern_entry(table, (int32_t[]){first, second}, 2 * sizeof(int32_t));
}

static void add_object_counter(struct writer *writer, struct stage_tables *tables,
			       const struct counter_key *key, struct counter_value value)
{
	int32_t object = writer->class_objects[key->id];

	if (key->type == ROW_INSTANCE) {
		VECTOR_PUSH(&tables->instances, {object, (int32_t)key->id, key->key, value});
		return;
	}
	if (key->type == ROW_ACQUIRE || key->type == ROW_WAIT) {
		int64_t *site = pair_entry(&tables->sites, object, site_at(writer, key->key));

		site[key->type == ROW_WAIT] += value.count;
		site[2] += value.total;
	}
	if (key->type == ROW_ACQUIRE || key->type == ROW_CREATED)
		return;

	struct wait_row *wait = pair_entry(&tables->waits, object, 0);

	if (key->type == ROW_WAIT)
		wait->buckets[key->bucket] += value.count;
	else if (key->type == ROW_UNLOCK)
		wait->unlock_ns += value.total;
	else if (value.total > wait->longest_ns)
		wait->longest_ns = value.total;
}

static void add_hold(struct hold_sums *sums, const struct counter_key *key,
		     struct counter_value value)
{
	if (key->type == ROW_HELD) {
		sums->timed_count += value.count;
		*(key->bucket ? &sums->shared_ns : &sums->exclusive_ns) += value.total;
	} else if (value.total > sums->hottest_ns) {
		sums->hottest_ns = value.total;
	}
}

/* In a stripped C library, the function that calls main has no name. */
static bool is_never_shown(const struct source_function *caller, const char *callee)
{
	return caller->role == ROLE_QPROF ||
	       (caller->role == ROLE_SYSTEM && strcmp(callee, "main") == 0) ||
	       strncmp(caller->name, "__libc_start", strlen("__libc_start")) == 0;
}

/* Code that was built both with -pg and with the hooks has each call counted twice. */
static struct intern hooked_functions(struct writer *writer)
{
	const struct intern *counters = &writer->facts->counters;
	struct intern hooked = {0};

	for (int32_t i = 0; i < (int32_t)counters->count; i++) {
		const struct counter_key *key = intern_key(counters, i);

		if (key->type == ROW_ARC && key->id != ARC_BY_RETURN_ADDRESSES)
			intern_add(&hooked, &(int32_t){function_at(writer, key->key)},
				   sizeof(int32_t), NULL);
	}
	return hooked;
}

static void add_arc(struct writer *writer, struct stage_tables *tables,
		    const struct counter_key *key, int64_t calls)
{
	int32_t callee = function_at(writer, key->key);
	code_t caller = key->caller;

	if (key->id == ARC_BY_RETURN_ADDRESSES) {
		if (intern_find(tables->hooked, &callee, sizeof(callee)) >= 0)
			return;
		((struct function_row *)intern_value(&writer->functions, callee))
			->is_counted_by_pg = true;
		/* Stacks leave out the wrappers, and the C library's code before main. */
		if (caller &&
		    is_never_shown(binary_function(binary_of(writer, caller), CODE_ADDRESS(caller)),
				   source_of(writer, callee)->name))
			caller = 0;
	}
	*(int64_t *)pair_entry(&tables->arcs, caller ? function_at(writer, caller) : -1, callee) +=
		calls;
}

static void add_counter(struct writer *writer, struct stage_tables *tables,
			const struct counter_key *key, struct counter_value value)
{
	struct counter_value *sum;

	switch (key->type) {
	case ROW_ARC:
		add_arc(writer, tables, key, value.count);
		return;
	case ROW_REGION:
		sum = (struct counter_value *)pair_entry(&tables->regions,
							 function_at(writer, key->key), 0) +
		      key->id;
		break;
	case ROW_EVENT:
		sum = pair_entry(
			&tables->events, (int32_t)key->id,
			context_of(writer, (struct whereabouts){(int32_t)key->key - 1,
								(int32_t)key->caller - 1, -1}));
		break;
	case ROW_PIECES:
		sum = pair_entry(&tables->pieces, function_at(writer, key->key), (int32_t)key->id);
		break;
	case ROW_FUTILE:
		*(int64_t *)pair_entry(&tables->futile, writer->class_objects[key->id],
				       site_at(writer, key->key)) += value.count;
		return;
	case ROW_HELD:
	case ROW_HELD_INSTANCE:
		add_hold(pair_entry(&tables->holds, writer->class_objects[key->id], 0), key, value);
		return;
	default:
		add_object_counter(writer, tables, key, value);
		return;
	}
	sum->count += value.count;
	sum->total += value.total;
}

/* Rows of `id_count` ids and then the value's words, leaving out those that are all zero. */
static json_t *table_json(struct intern *table, size_t id_count)
{
	json_t *rows = json_array();

	for (int32_t i = 0; i < (int32_t)table->count; i++) {
		const int64_t *values = intern_value(table, i);
		json_t *row = json_ids(intern_key(table, i), id_count);
		bool is_empty = true;

		for (size_t k = 0; k < table->value_bytes / sizeof(*values); k++) {
			json_array_append_new(row, json_integer(plausible(values[k])));
			is_empty &= !plausible(values[k]);
		}
		if (!is_empty)
			json_array_append(rows, row);
		json_decref(row);
	}
	intern_clear(table);
	return rows;
}

static json_t *regions_json(struct intern *regions)
{
	json_t *rows = json_array();

	for (int32_t i = 0; i < (int32_t)regions->count; i++) {
		const struct counter_value *part = intern_value(regions, i);
		int64_t work_ns = plausible(part[REGION_WORK].total);
		int64_t lock_ns = plausible(part[REGION_LOCK_WAIT].total);
		int64_t task_ns = plausible(part[REGION_TASK_WAIT].total);
		/* A region that is still open has its members' time but not yet its own. */
		int64_t barrier_ns =
			plausible(plausible(part[REGION_TEAM].total) - work_ns - lock_ns - task_ns);

		json_array_append_new(rows, JSON_ROW(*(const int32_t *)intern_key(regions, i),
						     plausible(part[REGION_WALL].count),
						     plausible(part[REGION_WALL].total),
						     plausible(part[REGION_TEAM].count),
						     work_ns + barrier_ns + lock_ns + task_ns,
						     work_ns, barrier_ns, lock_ns, task_ns));
	}
	intern_clear(regions);
	return rows;
}

static json_t *holds_json(struct intern *holds)
{
	for (int32_t i = 0; i < (int32_t)holds->count; i++) {
		struct hold_sums *sums = intern_value(holds, i);

		/* The two are read at different moments while the program runs. */
		if (sums->hottest_ns > sums->exclusive_ns)
			sums->hottest_ns = sums->exclusive_ns;
	}
	return table_json(holds, 1);
}

static int compare_instances(const void *left, const void *right)
{
	const struct instance_row *one = left;
	const struct instance_row *other = right;

	if (one->object != other->object)
		return one->object - other->object;
	return (one->value.total < other->value.total) - (one->value.total > other->value.total);
}

static json_t *instances_json(struct writer *writer, struct instance_row *rows, size_t count)
{
	json_t *instances = json_array();
	size_t rank = 0;

	if (count)
		qsort(rows, count, sizeof(*rows), compare_instances);
	for (size_t i = 0; i < count; i++) {
		rank = i && rows[i].object == rows[i - 1].object ? rank + 1 : 0;
		if (rank >= HOTTEST_INSTANCES ||
		    (!plausible(rows[i].value.count) && !plausible(rows[i].value.total)))
			continue;

		char *name = instance_name(writer, rows[i].object_class, rows[i].key);

		json_array_append_new(instances,
				      json_pack("{s:i,s:o,s:I,s:I}", "object", rows[i].object,
						"name", json_text(name), "contended",
						(json_int_t)rows[i].value.count, "wait_ns",
						(json_int_t)plausible(rows[i].value.total)));
		free(name);
	}
	free(rows);
	return instances;
}

static json_t *stage_json(struct writer *writer, const char *name, struct stage_tables *tables)
{
	return json_pack(
		"{s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "name", json_text(name), "arcs",
		table_json(&tables->arcs, 2), "sites", table_json(&tables->sites, 2), "waits",
		table_json(&tables->waits, 1), "instances",
		instances_json(writer, tables->instances.items, tables->instances.count), "regions",
		regions_json(&tables->regions), "events", table_json(&tables->events, 2), "holds",
		holds_json(&tables->holds), "pieces", table_json(&tables->pieces, 2),
		"futile_wakeups", table_json(&tables->futile, 2));
}

void write_stages(struct writer *writer)
{
	const struct facts *facts = writer->facts;
	struct stage_tables *stages = xcalloc(facts->stages.count, sizeof(*stages));
	struct intern hooked = hooked_functions(writer);

	for (size_t i = 0; i < facts->stages.count; i++)
		stages[i] = (struct stage_tables){
			.hooked = &hooked,
			.arcs = INTERN_WITH(int64_t),
			.sites = INTERN_WITH(int64_t[3]),
			.events = INTERN_WITH(struct counter_value),
			.pieces = INTERN_WITH(struct counter_value),
			.futile = INTERN_WITH(int64_t),
			.waits = INTERN_WITH(struct wait_row),
			.holds = INTERN_WITH(struct hold_sums),
			.regions = INTERN_WITH(struct counter_value[REGION_PART_COUNT]),
		};
	for (int32_t i = 0; i < (int32_t)facts->counters.count; i++) {
		const struct counter_key *key = intern_key(&facts->counters, i);
		const struct counter_value *value = intern_value(&facts->counters, i);

		/* Small enough that no sum of them overflows. */
		if (labs(value->count >> 50) <= 1 && labs(value->total >> 54) <= 1)
			add_counter(writer, &stages[key->stage], key, *value);
	}
	write_array_begin(writer, "stages");
	for (int32_t i = 0; i < (int32_t)facts->stages.count; i++)
		write_element(writer, i,
			      stage_json(writer, intern_key(&facts->stages, i), &stages[i]));
	write_array_end(writer);
	free(stages);
	intern_clear(&hooked);

	json_t *events = json_array();

	for (int32_t i = 0; i < (int32_t)facts->events.count; i++) {
		const char *name = intern_key(&facts->events, i);
		bool is_estimate =
			strcmp(name, PAGE_FAULT_EVENT) == 0 || strcmp(name, "allocations") == 0;

		json_array_append_new(events, json_pack("{s:o,s:b}", "name", json_text(name),
							"estimated", is_estimate));
	}
	write_member(writer, "events", events);
}
