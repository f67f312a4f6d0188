#include "dedicated/sample/observe.h"

#include "dedicated/sample/tasks.h"

static void observe_task(struct snapshot *snapshot, struct task *task)
{
	struct sighting sighting = {.task = task,
				    .slot = task->slot,
				    .seen = BLANK_OBSERVATION,
				    .first_held = snapshot->held_addresses.count};
	const struct observation *seen = &sighting.seen;

	if (task->start_ns > snapshot->time_ns)
		return;
	SOURCE_CALL(task->image->source, observe, task_thread(task), snapshot->time_ns,
		    &sighting.seen, &snapshot->held_addresses);
	sighting.held_count = snapshot->held_addresses.count - sighting.first_held;
	sighting.address = seen->awaited.address;
	sighting.activity = (struct activity){
		.site = seen->site,
		.where = seen->where,
		.object_class = seen->awaited.object_class,
		.target = -1,
		.reason = seen->awaited.object_class >= 0 ? REASON_OBJECT : REASON_NONE,
	};
	task->references++;
	VECTOR_PUSH(&snapshot->sightings, sighting);
}

static bool team_is_open(struct team team, const struct sighting *sightings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct team opened = sightings[i].seen.team;

		if (sightings[i].task->slot == team.leader_slot)
			return opened.id == team.id || opened.level > team.level;
	}
	return false;
}

/* A worker runs no code of ours between a region's closing barrier and the pool. */
static void find_idle_workers(struct recording *recording, struct sighting *sightings, size_t count)
{
	static const struct object_class idle = {.kind = KIND_OMP_IDLE};

	for (struct sighting *worker = sightings; worker < sightings + count; worker++) {
		if (!worker->seen.is_closing || worker->activity.object_class < 0 ||
		    team_is_open(worker->seen.team, sightings, count))
			continue;
		worker->activity.object_class =
			intern_add(&recording->facts.classes, &idle, sizeof(idle), NULL);
		worker->activity.site = 0;
		worker->activity.where.path = task_facts(recording, worker->task)->root;
	}
}

static void observe_image(struct recording *recording, struct snapshot *snapshot,
			  struct image *image)
{
	size_t first = snapshot->sightings.count;
	uint64_t end_ns = image->report.end_ns;

	if (end_ns && end_ns < snapshot->time_ns)
		return;
	image_list_threads(image);
	for (uint32_t index = 0; index < image->listed.count; index++) {
		struct task *task = task_in_slot(recording, image, index);

		if (task)
			observe_task(snapshot, task);
	}
	for (size_t i = 0; i < image->stray_tasks.count; i++)
		observe_task(snapshot, image->stray_tasks.items[i]);
	if (snapshot->sightings.count > first)
		find_idle_workers(recording, &snapshot->sightings.items[first],
				  snapshot->sightings.count - first);
}

void observe_all(struct recording *recording, struct snapshot *snapshot)
{
	for (size_t i = 0; i < recording->images.count; i++)
		observe_image(recording, snapshot, recording->images.items[i]);
}
