#include "dedicated/sample/observe.h"

#include "dedicated/sample/matching.h"
#include "dedicated/sample/paths.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/transitions.h"

#include <string.h>

/* Finds the transition in force at `time_ns`, or the earliest that the ring still has. */
static void read_transitions(const struct slot *slot, uint64_t time_ns, struct sighting *sighting)
{
	struct transition earlier;

	sighting->serial = transition_latest(slot);
	if (!transition_read(slot, sighting->serial, &sighting->transition))
		sighting->transition = (struct transition){0};
	while (sighting->transition.time_ns > time_ns &&
	       transition_read(slot, sighting->serial - 1, &earlier) &&
	       earlier.time_ns <= sighting->transition.time_ns) {
		sighting->is_outdated = true;
		sighting->waker = sighting->transition.waker;
		sighting->timed_out = sighting->transition.flags & TRANSITION_TIMED_OUT;
		sighting->transition = earlier;
		sighting->serial--;
	}
	if ((sighting->transition.flags & TRANSITION_LAPSES) && !sighting->is_outdated &&
	    LOAD(slot->polling_until_ns) < time_ns)
		sighting->transition.object_class = 0;
}

/* Drops what the thread has taken since the wait that it was in: that lock, and any after it. */
static uint32_t held_before_wait(const struct held_object *held, uint32_t count,
				 const struct transition *wait)
{
	for (uint32_t i = 0; i < count; i++) {
		if (held[i].address == wait->address || held[i].site == wait->site)
			return i;
	}
	return count;
}

static void observe_slot(struct snapshot *snapshot, struct image *image, const struct slot *slot,
			 struct sighting *sighting)
{
	struct activity *activity = &sighting->activity;
	const struct transition *transition = &sighting->transition;
	struct held_object held[MAX_HELD];
	uint32_t held_count = read_held(slot->held, held);

	/* The transition comes last: if it is still the latest, the rest belongs to it. */
	sighting->path = LOAD(slot->path);
	read_transitions(slot, snapshot->time_ns, sighting);
	image_look_at(image, sighting->is_outdated ? snapshot->time_ns : UINT64_MAX);
	if (transition->object_class) {
		activity->object_class = image_class(image, transition->object_class);
		activity->site = image_call_site(image, transition->site);
		if (sighting->is_outdated)
			held_count = held_before_wait(held, held_count, transition);
	}
	if (activity->object_class >= 0)
		activity->reason = REASON_OBJECT;
	else
		activity->site = 0;
	if (sighting->is_outdated || transition->object_class)
		sighting->path = transition->path;
	sighting->phase = phase_of(image, transition);
	activity->where.path = path_node(image, slot, sighting->path);
	activity->where.held = held_list(image, held, held_count);
	sighting->holdings = holdings_of(image, held, held_count);
	sighting->held_count = held_count;
	for (uint32_t i = 0; i < held_count; i++)
		VECTOR_PUSH(&snapshot->held_addresses, held[i].address);
}

static void observe_task(struct snapshot *snapshot, struct task *task)
{
	const struct slot *slot = task_slot(task);
	struct sighting sighting = {
		.task = task,
		.activity = {.where = {-1, -1, -1}, .object_class = -1, .target = -1},
		.first_held = snapshot->held_addresses.count,
	};

	if (task->start_ns > snapshot->time_ns)
		return;
	if (slot)
		observe_slot(snapshot, task->image, slot, &sighting);
	task->references++;
	VECTOR_PUSH(&snapshot->sightings, sighting);
}

static bool team_is_open(uint64_t team, const struct sighting *sightings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct transition *opener = &sightings[i].transition;

		if (sightings[i].task->slot == (int32_t)TEAM_SLOT(team))
			return opener->team == team || TEAM_LEVEL(opener->team) > TEAM_LEVEL(team);
	}
	return false;
}

/* A worker runs no code of ours between a region's closing barrier and the pool. */
static void find_idle_workers(struct recording *recording, struct sighting *sightings, size_t count)
{
	static const struct object_class idle = {.kind = KIND_OMP_IDLE};

	for (struct sighting *worker = sightings; worker < sightings + count; worker++) {
		if (!(worker->transition.flags & TRANSITION_CLOSING) ||
		    worker->activity.object_class < 0 ||
		    team_is_open(worker->transition.team, sightings, count))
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
	uint64_t end_ns = image->header ? LOAD(image->header->end_ns) : 0;

	if (end_ns && end_ns < snapshot->time_ns)
		return;
	for (uint32_t index = 0, slots = image_slot_count(image); index < slots; index++) {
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
