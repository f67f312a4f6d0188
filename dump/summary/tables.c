/* The summary's lists of functions, objects, threads and regions. */
#include "dump/summary/summary.h"

#include <stdlib.h>

void put_waiting(json_t *entry, const double *state_ns)
{
	put_seconds(entry, "waste_s", state_ns[STATE_WASTING]);
	put_seconds(entry, "spin_s", state_ns[STATE_SPINNING]);
	put_seconds(entry, "blocked_s", state_ns[STATE_BLOCKED]);
	put_seconds(entry, "ready_s", state_ns[STATE_READY]);
}

void put_times(json_t *entry, const struct times *self, const struct times *total)
{
	put_seconds(entry, "self_normalized_s", self->normalized_ns);
	put_seconds(entry, "total_normalized_s", total->normalized_ns);
	put_seconds(entry, "self_busy_s", self->state_ns[STATE_BUSY]);
	put_seconds(entry, "total_busy_s", total->state_ns[STATE_BUSY]);
	put_waiting(entry, self->state_ns);
	put_seconds(entry, "total_wait_s", total->wait_ns);
	put_seconds(entry, "blame_s", self->blame_ns);
}

void put_identity(json_t *entry, const struct profile *profile, int32_t index)
{
	static const struct function unknown = {.module = PROFILE_NONE, .file = PROFILE_NONE};
	const struct function *function = index < 0 ? &unknown : &profile->functions.items[index];

	put_text(entry, "name", function_name(profile, index));
	put(entry, "id", index < 0 ? NULL : json_integer(index));
	put_source(entry, profile, function->file, function->line);
	put_text(entry, "module",
		 function->module < 0 ? NULL : profile->modules.items[function->module].path);
	put_text(entry, "role", role_name(function->role));
}

static json_t *summary_levels(const struct times *times)
{
	static const char *const names[LEVEL_COUNT] = {"serial", "low", "high", "full"};
	json_t *levels = json_object();

	for (int level = 0; level < LEVEL_COUNT; level++)
		put_seconds(levels, names[level], times->level_ns[level]);
	return levels;
}

json_t *summary_functions(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (row, &analysis->functions) {
		json_t *entry = add_entry(array);

		put_identity(entry, analysis->profile, row->function);
		put(entry, "calls", summary_count(row->calls));
		put_times(entry, &row->self, &row->total);
		put_parallelism(entry, &row->parallelism);
		put(entry, "levels_s",
		    row->self.normalized_ns > 0 ? summary_levels(&row->self) : NULL);
	}
	return array;
}

static void put_frame(json_t *entry, const char *key, const struct profile *profile,
		      struct frame frame)
{
	char *label = frame_label(profile, frame);

	put_text(entry, key, label);
	free(label);
}

json_t *summary_call_graph(const struct analysis *analysis)
{
	struct call_graph graph = call_graph_build(analysis->view, &analysis->weights);
	json_t *array = json_array();

	FOR_EACH (arc, &graph.arcs) {
		json_t *entry = add_entry(array);

		put_frame(entry, "caller", analysis->profile, arc->caller);
		put_frame(entry, "callee", analysis->profile, arc->callee);
		put(entry, "calls", summary_count(arc->calls));
		put_seconds(entry, "normalized_s", arc->total.normalized_ns);
		put_seconds(entry, "busy_s", arc->total.state_ns[STATE_BUSY]);
		put_seconds(entry, "wait_s", arc->total.wait_ns);
		put(entry, "indirect", json_boolean(arc->indirect));
	}
	call_graph_free(&graph);
	return array;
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

		put_location(item, profile, charge->location);
		put_text(item, "function", charge_name(profile, charge));
		put_seconds(item, "wait_s", charge->time_ns);
	}
	FOR_EACH (site, &row->sites) {
		json_t *item = add_entry(sites);

		put_location(item, profile, site->location);
		put(item, "acquisitions", summary_count(site->acquisitions));
		put(item, "contended", summary_count(site->contended));
		put_seconds(item, "wait_s", site->wait_ns);
	}
	FOR_EACH (instance, &row->instances)
		json_array_append_new(instances,
				      json_pack("{ss so so}", "name", instance->name, "contended",
						summary_count(instance->contended), "wait_s",
						summary_seconds(instance->wait_ns)));
	FOR_EACH (location, &profile->objects.items[row->object].creator)
		json_array_append_new(creator, summary_location(profile, *location));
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
	put(entry, "id", json_integer(index));
	put_text(entry, "kind", object_kind_name(object->kind));
	put_source(entry, profile, object->file, object->line);
	put(entry, "instances", json_integer(object->instances));
	put(entry, "acquisitions", summary_count(row->acquisitions));
	put(entry, "contended", summary_count(row->contended));
	put_seconds(entry, "wait_s", row->wait_ns);
	put_waiting(entry, row->state_ns);
	put_seconds(entry, "longest_wait_s", row->longest_ns);
	put_seconds(entry, "held_s", row->held.time_ns);
	put_seconds(entry, "normalized_s", row->normalized_ns);
	put_seconds(entry, "lost_cpu_s", row->lost_ns);
	put(entry, "mean_waiters",
	    summary_number(share_of(row->wait_ns, analysis->weights.wall_ns)));
	put_parallelism(entry, holdable && row->held.time_ns > 0 ? &row->held : &weight->waited);
	put_parallelism(waited, &weight->waited);
	put(entry, "while_waited", waited);
	put_object_lists(entry, profile, row);
	put_distributions(entry, row, weight);
}

json_t *summary_objects(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (object, &analysis->objects.ranked)
		put_object(add_entry(array), analysis, *object);
	return array;
}

static json_t *add_thread_row(json_t *array, const struct thread_row *row)
{
	json_t *entry = add_entry(array);

	put_text(entry, "name", row->name);
	put(entry, "count", summary_count(row->count));
	put_seconds(entry, "busy_s", row->state_ns[STATE_BUSY]);
	put_waiting(entry, row->state_ns);
	put_seconds(entry, "user_s", row->user_ns);
	put_seconds(entry, "system_s", row->system_ns);
	return entry;
}

static json_t *summary_run_total(const struct view *view, int64_t count)
{
	return view->whole_run ? json_integer(count) : json_null();
}

json_t *summary_threads(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	json_t *array = json_array();

	FOR_EACH (row, &analysis->threads) {
		const struct thread *thread = &profile->threads.items[row->thread];
		json_t *entry = add_thread_row(array, row);

		put(entry, "tid", json_integer(thread->tid));
		put(entry, "pid",
		    thread->process < 0
			    ? NULL
			    : json_integer(profile->processes.items[thread->process].pid));
		put_text(entry, "group",
			 thread->group < 0 ? NULL : profile->groups.items[thread->group].name);
		put_seconds(entry, "start_s", (double)thread->start_ns);
		put_seconds(entry, "end_s", (double)thread->end_ns);
		put(entry, "nice", json_integer(thread->nice));
		put(entry, "voluntary_switches",
		    summary_run_total(analysis->view, thread->voluntary_switches));
		put(entry, "forced_switches",
		    summary_run_total(analysis->view, thread->forced_switches));
		put(entry, "migrations", summary_run_total(analysis->view, thread->migrations));
	}
	return array;
}

json_t *summary_groups(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	json_t *array = json_array();

	FOR_EACH (row, &analysis->groups) {
		int32_t group = profile->threads.items[row->thread].group;

		put(add_thread_row(array, row), "creator",
		    group < 0 ? NULL
			      : summary_location(profile, profile->groups.items[group].creator));
	}
	return array;
}

json_t *summary_regions(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (row, &analysis->regions) {
		json_t *entry = add_entry(array);

		put_identity(entry, analysis->profile, row->function);
		put(entry, "executions", summary_count(row->executions));
		put_seconds(entry, "wall_s", row->wall_ns);
		put(entry, "team_size", summary_number(share_of(row->members, row->executions)));
		put_seconds(entry, "work_s", row->work_ns);
		put_seconds(entry, "imbalance_s", row->barrier_ns);
		put_seconds(entry, "lock_wait_s", row->lock_ns);
		put_seconds(entry, "task_wait_s", row->task_ns);
	}
	return array;
}

json_t *summary_kernel_waits(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	json_t *array = json_array();

	FOR_EACH (wait, &analysis->kernel_waits) {
		json_t *entry = add_entry(array);

		put_text(entry, "reason", reason_name(wait->reason));
		put_text(entry, "target",
			 wait->target < 0 ? NULL : profile->targets.items[wait->target]);
		put_location(entry, profile, wait->location);
		put_seconds(entry, "blocked_s", wait->blocked_ns);
	}
	return array;
}
