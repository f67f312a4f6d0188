#include "dedicated/sample/awaited.h"

#include "dedicated/sample/tasks.h"
#include "lib/contract/glibc_locks.h"

#include <stdlib.h>

/* The threads of one image in one snapshot. */
struct company {
	struct recording *recording;
	const struct snapshot *snapshot;
	const struct sighting *sightings;
	size_t count;
};

typedef bool (*awaits_fn)(const struct company *company, const struct sighting *waiter,
			  const struct sighting *other);

static int compare_ids(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

static int32_t set_of_one(struct recording *recording, int32_t thread)
{
	if (thread < 0)
		return AWAITED_UNKNOWN;
	return intern_add(&recording->facts.series.thread_sets, &thread, sizeof(thread), NULL);
}

/* The set of threads that `awaits` picks, or `otherwise`. */
static int32_t pick(const struct company *company, const struct sighting *waiter, awaits_fn awaits,
		    int32_t otherwise)
{
	int32_t *threads = xreallocarray(NULL, company->count, sizeof(*threads));
	size_t count = 0;

	for (size_t i = 0; i < company->count; i++) {
		if (awaits(company, waiter, &company->sightings[i]))
			threads[count++] = company->sightings[i].task->thread;
	}
	qsort(threads, count, sizeof(*threads), compare_ids);
	if (count)
		otherwise = intern_add(&company->recording->facts.series.thread_sets, threads,
				       count * sizeof(*threads), NULL);
	free(threads);
	return otherwise;
}

static enum object_kind kind_awaited(const struct company *company, const struct sighting *sighting)
{
	int32_t id = sighting->activity.object_class;

	return id < 0 ? KIND_COUNT : class_at(&company->recording->facts, id)->kind;
}

static bool holds(const struct company *company, const struct sighting *waiter,
		  const struct sighting *other)
{
	for (uint32_t i = 0; i < other->held_count; i++) {
		if (company->snapshot->held_addresses.items[other->first_held + i] ==
		    waiter->address)
			return true;
	}
	return false;
}

static bool takes_part(const struct company *company, const struct sighting *waiter,
		       const struct sighting *other)
{
	return SOURCE_ASK(other->task->image->source, takes_part, task_thread(other->task),
			  kind_awaited(company, waiter), waiter->address);
}

static bool is_late_for_barrier(const struct company *company, const struct sighting *waiter,
				const struct sighting *other)
{
	return (kind_awaited(company, other) != KIND_BARRIER ||
		other->address != waiter->address) &&
	       takes_part(company, waiter, other);
}

/* A member that has opened a nested team shows that team instead, under its own slot. */
static bool is_team_mate(const struct sighting *waiter, const struct sighting *other)
{
	struct team team = waiter->seen.team;
	struct team others = other->seen.team;

	return team.id && (others.id == team.id ||
			   (others.level > team.level && others.leader_slot == other->task->slot));
}

static bool is_active_mate(const struct company *company, const struct sighting *waiter,
			   const struct sighting *other)
{
	enum object_kind kind = kind_awaited(company, other);

	if (!is_team_mate(waiter, other))
		return false;
	return other->seen.team.id != waiter->seen.team.id ||
	       (kind != KIND_OMP_BARRIER && kind != KIND_OMP_IDLE &&
		kind != kind_awaited(company, waiter));
}

static bool runs_a_task(const struct company *company, const struct sighting *waiter,
			const struct sighting *other)
{
	return is_active_mate(company, waiter, other) && other->seen.is_in_task;
}

static bool opened_the_team(const struct company *company, const struct sighting *waiter,
			    const struct sighting *other)
{
	(void)company;
	return other->task->slot == waiter->seen.team.leader_slot;
}

/* Shared memory has one address in processes that were forked from one another. */
static int32_t holders_elsewhere(const struct company *company, const struct sighting *waiter)
{
	struct company everyone = {company->recording, company->snapshot,
				   company->snapshot->sightings.items,
				   company->snapshot->sightings.count};

	return pick(&everyone, waiter, holds, AWAITED_HANDOFF);
}

/* A glibc mutex records its owner, who may have exited or be in another process. */
static int32_t owner_of_mutex(const struct company *company, const struct sighting *waiter)
{
	struct recording *recording = company->recording;
	bool has_lasted = !waiter->seen.is_outdated &&
			  company->snapshot->time_ns >= waiter->seen.since_ns + NS_PER_MS;
	pthread_mutex_t mutex;

	if ((!has_lasted && recording->images.count == 1) ||
	    procfs_read_memory(task_thread(waiter->task).memory_id, waiter->address, &mutex,
			       sizeof(mutex)) != sizeof(mutex))
		return AWAITED_HANDOFF;

	int32_t owner = thread_of_tid(&recording->rows, mutex_owner(&mutex));

	if ((has_lasted || mutex_kind(&mutex) & MUTEX_SHARED) && owner >= 0 &&
	    owner != waiter->task->thread)
		return set_of_one(recording, owner);
	return AWAITED_HANDOFF;
}

static int32_t find_holders(const struct company *company, const struct sighting *waiter,
			    enum object_kind kind)
{
	int32_t found = pick(company, waiter, holds, AWAITED_HANDOFF);

	/* A process's only thread can be waiting for nobody but another process. */
	if (found < 0 && company->count == 1)
		found = holders_elsewhere(company, waiter);
	return found < 0 && kind == KIND_MUTEX ? owner_of_mutex(company, waiter) : found;
}

/* AWAITED_NEVER stands for the eventual waker. */
static int32_t find_for(const struct company *company, const struct sighting *waiter)
{
	enum object_kind kind = kind_awaited(company, waiter);
	int32_t found;

	switch (kind) {
	case KIND_JOIN:
		return pick(company, waiter, takes_part, AWAITED_HANDOFF);
	case KIND_BARRIER:
		return pick(company, waiter, is_late_for_barrier, AWAITED_NEVER);
	case KIND_OMP_IDLE:
		return pick(company, waiter, opened_the_team, AWAITED_UNKNOWN);
	case KIND_OMP_TASKWAIT:
		found = pick(company, waiter, runs_a_task, AWAITED_HANDOFF);
		return found >= 0 ? found : pick(company, waiter, is_active_mate, found);
	case KIND_OMP_BARRIER:
	case KIND_OMP_ORDERED:
	case KIND_OMP_DOACROSS:
		return pick(company, waiter, is_active_mate, AWAITED_HANDOFF);
	case KIND_MPI_WAIT:
	case KIND_MPI_COLLECTIVE:
		return AWAITED_UNKNOWN;
	default:
		return object_kind_family(kind) == FAMILY_LOCK ? find_holders(company, waiter, kind)
							       : AWAITED_NEVER;
	}
}

static int32_t outcome(struct recording *recording, struct wait_end end)
{
	return end.timed_out ? AWAITED_TIMEOUT
			     : set_of_one(recording, thread_of_tid(&recording->rows, end.waker));
}

void awaited_settle(struct recording *recording, struct task *task)
{
	struct wait_end end;

	if (!task->pending.serial ||
	    !SOURCE_ASK(task->image->source, find_wait_end, task_thread(task), task->pending.serial,
			task->pending.object_class, &end))
		return;

	int32_t awaited = outcome(recording, end);
	int32_t index = task->last_sample;

	task->pending.serial = 0;
	for (; index >= 0; index = recording->window.samples.items[index].previous) {
		struct sample *sample = &recording->window.samples.items[index];

		if (sample->awaited == AWAITED_NEVER)
			sample->awaited = awaited;
	}
	if (task->pending.since_ns < recording->window.start_ns)
		series_resolve(&recording->facts.series, task->thread, awaited,
			       recording->window.start_ns - task->pending.since_ns);
}

static bool wait_alike(const struct sighting *one, const struct sighting *other)
{
	return one->address == other->address && one->seen.team.id == other->seen.team.id &&
	       one->activity.object_class == other->activity.object_class;
}

void awaited_find(struct recording *recording, const struct snapshot *snapshot,
		  struct sighting *sightings, size_t count)
{
	struct company company = {recording, snapshot, sightings, count};
	const struct sighting *last_waiter = NULL;
	int32_t last_found = AWAITED_UNKNOWN;

	for (struct sighting *waiter = sightings; waiter < sightings + count; waiter++) {
		const struct observation *seen = &waiter->seen;

		waiter->awaited = AWAITED_UNKNOWN;
		/* The test spares a crowd's slots a second visit. */
		if (seen->is_outdated || seen->progress.serial != waiter->task->pending.serial)
			awaited_settle(recording, waiter->task);
		if (waiter->activity.object_class < 0)
			continue;
		if (!last_waiter || !wait_alike(waiter, last_waiter))
			last_found = find_for(&company, waiter);
		last_waiter = waiter;
		waiter->awaited = last_found;
		if (last_found != AWAITED_NEVER)
			continue;
		if (seen->is_outdated)
			waiter->awaited = outcome(recording, seen->end);
		else if (seen->awaited.object_class < 0) /* only its sleep was seen */
			waiter->awaited = AWAITED_UNKNOWN;
		else
			waiter->task->pending = (struct pending_wait){
				seen->progress.serial, seen->since_ns, seen->awaited.object_class};
	}
}
