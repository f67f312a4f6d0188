#include "dedicated/sample/blockers.h"

#include "dedicated/sample/tasks.h"
#include "dedicated/sample/wakers.h"
#include "dedicated/sample/window.h"

#include <stdlib.h>
#include <sys/param.h>

/* A lock's wrappers are no deeper than this. */
#define LOCKING_FRAMES 3
#define MAX_HELD_LOCKS 8
#define MAX_HELD_LISTS (1U << 16)

static enum object_kind kind_of(const struct recording *recording, const struct activity *activity)
{
	return activity->object_class < 0
		       ? KIND_COUNT
		       : class_at(&recording->facts, activity->object_class)->kind;
}

static int32_t set_of(struct recording *recording, const int32_t *threads, size_t count)
{
	return intern_add(&recording->facts.series.thread_sets, threads, count * sizeof(*threads),
			  NULL);
}

/* ---- What the objects say */

static pid_t own_tid(struct task *task)
{
	struct task_status status = {.own_tid = task->tid};

	if (!task->inference.own_tid) {
		procfs_read_status(task->image->pid, task->tid, &status);
		task->inference.own_tid = status.own_tid;
	}
	return task->inference.own_tid;
}

/* A process in a container knows threads by other ids than the sampler does. */
static int32_t thread_known_as(struct recording *recording, const struct snapshot *snapshot,
			       struct task *waiter, pid_t tid)
{
	int32_t found = -1;

	if (own_tid(waiter) == waiter->tid)
		return thread_of_tid(&recording->rows, tid);
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct task *task = snapshot->sightings.items[i].task;

		if (task->image && own_tid(task) == tid && task->tid != tid &&
		    (found < 0 || task->image == waiter->image))
			found = task->thread;
	}
	return found;
}

static int32_t read_blocker(struct recording *recording, const struct snapshot *snapshot,
			    const struct sighting *waiter)
{
	struct task *task = waiter->task;
	struct source *source = task->image->source;
	pid_t tid = task->sleeper.reading.joined;

	if (!tid)
		tid = source->methods->find_holder(source, task_thread(task),
						   task->sleeper.reading.awaited);
	if (tid == NO_HOLDER)
		return AWAITED_HANDOFF;

	int32_t thread = tid ? thread_known_as(recording, snapshot, task, tid) : -1;

	return thread < 0 ? AWAITED_UNKNOWN : set_of(recording, &thread, 1);
}

static int32_t first_of(const struct recording *recording, int32_t set)
{
	return set < 0 ? -1
		       : *(const int32_t *)intern_key(&recording->facts.series.thread_sets, set);
}

void blockers_read(struct recording *recording, const struct snapshot *snapshot,
		   struct sighting *sightings, size_t count)
{
	struct intern known = INTERN_WITH(int32_t);

	for (struct sighting *waiter = sightings; waiter < sightings + count; waiter++) {
		enum object_kind kind = kind_of(recording, &waiter->activity);
		bool is_new;

		waiter->awaited = AWAITED_UNKNOWN;
		waiter->task->inference.is_blocked = false;
		if (kind != KIND_MUTEX && kind != KIND_RWLOCK && kind != KIND_JOIN)
			continue;

		int32_t *awaited = intern_value(
			&known, intern_add(&known, &waiter->address, sizeof(uint64_t), &is_new));

		if (is_new)
			*awaited = read_blocker(recording, snapshot, waiter);
		waiter->awaited = *awaited;
		/* It may have woken and taken the lock since it was seen. */
		if (first_of(recording, *awaited) == waiter->task->thread &&
		    waiter->task->asleep_since_ns == snapshot->time_ns)
			waiter->awaited = AWAITED_HANDOFF;
		waiter->task->inference.blocker = first_of(recording, waiter->awaited);
		waiter->task->inference.is_blocked =
			waiter->awaited >= 0 && !waiter->clue.deadline_ns;
	}
	intern_clear(&known);
}

/* ---- What the other threads do */

/* The threads of one process in one snapshot. */
struct company {
	struct recording *recording;
	const struct window_snapshot *snapshot;
	struct sample *samples;
	size_t count;
};

typedef bool (*blocks_fn)(const struct company *company, const struct sample *waiter,
			  const struct sample *other);

static bool wait_alike(const struct sample *one, const struct sample *other)
{
	return one->activity.object_class == other->activity.object_class &&
	       one->clue.address == other->clue.address;
}

static int compare_ids(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

/* The set of threads that `blocks` picks among those that do not wait alike, or `otherwise`. */
static int32_t pick(const struct company *company, const struct sample *waiter, blocks_fn blocks,
		    int32_t otherwise)
{
	int32_t *threads = xreallocarray(NULL, company->count, sizeof(*threads));
	size_t count = 0;

	for (size_t i = 0; i < company->count; i++) {
		const struct sample *other = &company->samples[i];

		if (!wait_alike(waiter, other) && blocks(company, waiter, other))
			threads[count++] = other->task->thread;
	}
	qsort(threads, count, sizeof(*threads), compare_ids);
	if (count)
		otherwise = set_of(company->recording, threads, count);
	free(threads);
	return otherwise;
}

static bool works(const struct company *company, const struct sample *waiter,
		  const struct sample *other)
{
	(void)company, (void)waiter;
	return other->activity.reason == REASON_NONE;
}

static bool is_fellow(const struct company *company, const struct sample *waiter,
		      const struct sample *other)
{
	const struct recording *recording = company->recording;
	int32_t root = task_facts(recording, waiter->task)->root;

	return wakers_has_waited(recording, waiter->activity.object_class, other->task->thread) ||
	       (root >= 0 && root == task_facts(recording, other->task)->root);
}

static bool is_active_mate(const struct company *company, const struct sample *waiter,
			   const struct sample *other)
{
	enum object_kind kind = kind_of(company->recording, &other->activity);

	return other->clue.team.is_inside && kind != KIND_OMP_BARRIER && kind != KIND_OMP_IDLE &&
	       kind != kind_of(company->recording, &waiter->activity);
}

static bool runs_a_task(const struct company *company, const struct sample *waiter,
			const struct sample *other)
{
	return other->clue.team.is_in_task && is_active_mate(company, waiter, other);
}

static bool opens_regions(const struct company *company, const struct sample *waiter,
			  const struct sample *other)
{
	(void)company, (void)waiter;
	return other->task->inference.opens_regions;
}

/* How far the stack is past the call at `site`, within that function; or UINT64_MAX. */
static uint64_t distance_past(const struct facts *facts, code_t site, int32_t tail)
{
	struct bearings function = facts_bearings(facts, site);
	uint64_t bytes = function.end - function.start;
	code_t start = CODE(CODE_MODULE(site), function.start);

	for (; tail >= 0; tail = node_at(facts, tail)->parent) {
		code_t code = node_at(facts, tail)->code;

		if (code - start < bytes && code != site)
			return (code + bytes - site) % bytes;
	}
	return UINT64_MAX;
}

/*
 * A critical section follows its lock call, so the holder is whoever stands next past that. If that
 * is beyond the unlock, it is believed only where nobody else could be the holder.
 */
static int32_t infer_holder(const struct company *company, const struct sample *waiter)
{
	const struct facts *facts = &company->recording->facts;
	int32_t frame = waiter->activity.where.tail;

	for (int depth = 0; frame >= 0 && depth < LOCKING_FRAMES; depth++) {
		code_t site = node_at(facts, frame)->code;
		uint64_t unlock = facts_bearings(facts, site).unlock;
		uint64_t nearest = UINT64_MAX;
		size_t candidates = 0;
		int32_t holder = -1;

		for (size_t i = 0; i < company->count; i++) {
			const struct sample *other = &company->samples[i];
			uint64_t distance = distance_past(facts, site, other->activity.where.tail);

			if (distance == UINT64_MAX || wait_alike(waiter, other) ||
			    other->clue.team.is_closing)
				continue;
			candidates++;
			holder = distance < nearest ? other->task->thread : holder;
			nearest = MIN(nearest, distance);
		}
		if (candidates == 1 ||
		    (candidates && (!unlock || CODE_ADDRESS(site) + nearest < unlock)))
			return set_of(company->recording, &holder, 1);
		if (candidates || unlock)
			break;
		frame = node_at(facts, frame)->parent;
	}
	return AWAITED_UNKNOWN;
}

static int32_t infer_blockers(const struct company *company, const struct sample *waiter)
{
	enum object_kind kind = kind_of(company->recording, &waiter->activity);
	int32_t found;

	switch (kind) {
	case KIND_BARRIER:
		found = pick(company, waiter, is_fellow, AWAITED_UNKNOWN);
		return found >= 0 ? found : pick(company, waiter, works, AWAITED_HANDOFF);
	case KIND_OMP_IDLE:
		found = pick(company, waiter, opens_regions, AWAITED_UNKNOWN);
		return found >= 0 ? found : pick(company, waiter, works, AWAITED_UNKNOWN);
	case KIND_OMP_TASKWAIT:
		found = pick(company, waiter, runs_a_task, AWAITED_HANDOFF);
		return found >= 0 ? found : pick(company, waiter, is_active_mate, found);
	case KIND_OMP_BARRIER:
	case KIND_OMP_ORDERED:
	case KIND_OMP_DOACROSS:
		return pick(company, waiter, is_active_mate, AWAITED_HANDOFF);
	default:
		return object_kind_family(kind) == FAMILY_LOCK ? infer_holder(company, waiter)
							       : AWAITED_UNKNOWN;
	}
}

static int32_t add_held(struct facts *facts, int32_t held, struct held_lock lock)
{
	struct held_lock locks[MAX_HELD_LOCKS];
	size_t count = held < 0 ? 0 : intern_key_bytes(&facts->held, held) / sizeof(lock);

	for (size_t i = 0; i < count; i++) {
		locks[i] = ((const struct held_lock *)intern_key(&facts->held, held))[i];
		if (locks[i].object_class == lock.object_class)
			return held;
	}
	if (count == MAX_HELD_LOCKS || facts->held.count >= MAX_HELD_LISTS)
		return held;
	locks[count++] = lock;
	return intern_add(&facts->held, locks, count * sizeof(lock), NULL);
}

/* Where the holder took the lock is known only if that can be where the waiter tries to. */
static void show_hold(const struct company *company, const struct sample *waiter)
{
	struct facts *facts = &company->recording->facts;
	int32_t holder = first_of(company->recording, waiter->awaited);

	for (size_t i = 0; holder >= 0 && i < company->count; i++) {
		struct whereabouts *where = &company->samples[i].activity.where;
		code_t site = waiter->activity.site;

		if (company->samples[i].task->thread != holder || where->tail < 0)
			continue;
		if (distance_past(facts, site, where->tail) == UINT64_MAX)
			site = 0;
		where->held = add_held(facts, where->held,
				       (struct held_lock){site, waiter->activity.object_class, 0});
	}
}

/* Stands in for the exact time, by which the model tells one hot instance from many mild ones. */
static void count_wait(const struct company *company, const struct sample *waiter)
{
	struct facts *facts = &company->recording->facts;
	const struct image *image = waiter->task->image;
	uint64_t address = waiter->clue.address;
	code_t variable = image && address ? space_data(image->source->space, address) : 0;

	if (image && address)
		facts_count(
			facts, &facts->counters,
			&(struct counter_key){variable ? variable : CODE_ADDRESS(address),
					      .stage = company->snapshot->stage,
					      .type = ROW_INSTANCE,
					      .id = waiter->activity.object_class},
			(struct counter_value){.total = (int64_t)company->snapshot->duration_ns});
}

static void complete_company(const struct company *company)
{
	const struct sample *last = NULL;

	for (size_t i = 0; i < company->count; i++) {
		struct sample *waiter = &company->samples[i];
		enum object_kind kind = kind_of(company->recording, &waiter->activity);

		if (kind == KIND_COUNT)
			continue;
		if (object_kind_family(kind) == FAMILY_LOCK)
			count_wait(company, waiter);
		if (last && wait_alike(waiter, last) && waiter->awaited == AWAITED_UNKNOWN) {
			waiter->awaited = last->awaited;
			continue;
		}
		if (waiter->awaited == AWAITED_UNKNOWN)
			waiter->awaited = infer_blockers(company, waiter);
		if (object_kind_family(kind) == FAMILY_LOCK)
			show_hold(company, waiter);
		last = waiter;
	}
}

void blockers_complete_window(struct recording *recording)
{
	const struct window *window = &recording->window;
	struct sample *samples = window->samples.items;

	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];
		size_t end = snapshot->first_sample + snapshot->sample_count;

		for (size_t first = snapshot->first_sample, count; first < end; first += count) {
			count = window_company(recording, &samples[first], end - first);
			if (samples[first].clue.is_inferred)
				complete_company(&(struct company){recording, snapshot,
								   &samples[first], count});
		}
		wakers_follow(recording, snapshot);
	}
}
