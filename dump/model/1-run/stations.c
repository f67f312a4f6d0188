/* Finds the locks that the threads of each phase queue at, or would if there were more of them. */
#include "dump/analysis/ranking.h"
#include "dump/model/1-run/run.h"
#include "lib/common/intern.h"

#include <math.h>
#include <stdlib.h>

/* What is known exactly of a class of locks. */
struct lock_class {
	double hold_scale; /* from seen holds of any instance to exclusive ones of the busiest */
	double hot_wait_share; /* of its waiting, that at the instance with the most */
};

/* A lock in a phase. */
struct candidate {
	int32_t phase, lock;
	double held_ns, followers_ns, queued_ns, wait_ns;
	double occupied_ns;
	hold_list holds, blamed; /* as the stacks say, and as the waiters do */
	index_list waits;        /* entries */
};

struct search {
	struct model_run *run;
	struct intern places;
	VECTOR(struct candidate) candidates;
};

int32_t station_of(const struct phase *phase, int32_t lock)
{
	FOR_EACH (station, &phase->stations)
		if (station->lock == lock)
			return (int32_t)(station - phase->stations.items);
	return PROFILE_NONE;
}

static struct candidate *candidate_for(struct search *search, int32_t phase, int32_t lock)
{
	bool added;
	int32_t id =
		intern_add(&search->places, (int32_t[]){phase, lock}, 2 * sizeof(int32_t), &added);

	if (added)
		VECTOR_PUSH(&search->candidates, {.phase = phase, .lock = lock});
	return &search->candidates.items[id];
}

static void note_entry(struct search *search, int32_t index)
{
	const struct model_run *run = search->run;
	const struct entry *entry = &run->entries.items[index];

	if (entry->key.stance == STANCE_LOCKED_OUT) {
		struct candidate *lock = candidate_for(search, entry->key.phase, entry->key.lock);

		VECTOR_PUSH(&lock->waits, index);
		lock->wait_ns += entry->time_ns;
	}
	if (entry->key.stance > STANCE_STALLED)
		return;
	FOR_EACH_HELD (held, run->profile, entry_activity(run, entry)->context) {
		struct candidate *lock = candidate_for(search, entry->key.phase,
						       run->profile->contexts.items[held].index);

		VECTOR_PUSH(&lock->holds, {index, entry->time_ns});
		lock->held_ns += entry->time_ns;
	}
}

static void note_loss(struct search *search, const struct loss *loss)
{
	const struct model_run *run = search->run;
	struct candidate *lock = candidate_for(search, loss->key.phase, loss->key.subject);

	lock->queued_ns += loss->wall_ns;
	if (loss->key.root < 0)
		return;
	VECTOR_PUSH(&lock->blamed, {loss->key.root, loss->wall_ns});
	if (crew_follows(run, run->entries.items[loss->key.root].key.crew))
		lock->followers_ns += loss->wall_ns;
}

static struct lock_class *describe_classes(const struct search *search)
{
	const struct profile *profile = search->run->profile;
	struct lock_class *classes = xcalloc(profile->objects.count, sizeof(*classes));
	struct {
		double wait_ns, hottest_wait_ns, seen_ns, hottest_ns;
		int64_t timed_count;
	} *sums = xcalloc(profile->objects.count, sizeof(*sums));

	FOR_EACH (lock, &search->candidates) {
		if (lock_object(profile, lock->lock) < 0)
			continue;
		sums[lock->lock].seen_ns += lock->held_ns;
		if (profile->objects.items[lock->lock].estimated)
			sums[lock->lock].wait_ns += lock->wait_ns;
	}
	FOR_EACH_EXACT_STAGE (stage, search->run->view) {
		FOR_EACH (site, &stage->sites)
			sums[site->object].wait_ns += (double)site->wait_ns;
		FOR_EACH (instance, &stage->instances)
			sums[instance->object].hottest_wait_ns = fmax(
				sums[instance->object].hottest_wait_ns, (double)instance->wait_ns);
		FOR_EACH (holds, &stage->holds) {
			sums[holds->object].timed_count += holds->timed_count;
			sums[holds->object].hottest_ns += (double)holds->hottest_ns;
		}
	}
	for (size_t i = 0; i < profile->objects.count; i++) {
		const struct object *object = &profile->objects.items[i];
		double even = 1 / fmax(1, (double)object->instances);

		classes[i].hot_wait_share =
			fmin(1, fmax(even, share_of(sums[i].hottest_wait_ns, sums[i].wait_ns)));
		classes[i].hold_scale = object->kind == KIND_RWLOCK ? 0 : even;
		if (sums[i].timed_count >= FEWEST_TIMED_HOLDS)
			classes[i].hold_scale =
				fmin(LARGEST_SCALE, share_of(sums[i].hottest_ns, sums[i].seen_ns));
	}
	free(sums);
	return classes;
}

/* A lock is occupied while it is held, and also while anyone waits for it. */
static void measure(const struct model_run *run, struct candidate *lock, struct lock_class class)
{
	double held_ns = lock->held_ns * class.hold_scale;
	double queued_ns = lock->queued_ns * class.hot_wait_share;
	double blamed_ns = 0;

	FOR_EACH (hold, &lock->blamed)
		blamed_ns += hold->time_ns * class.hot_wait_share;
	double scale = held_ns >= blamed_ns ? class.hold_scale : class.hot_wait_share;

	if (held_ns < blamed_ns) {
		hold_list seen = lock->holds;

		lock->holds = lock->blamed;
		lock->blamed = seen;
	}
	lock->occupied_ns = fmin(fmax(held_ns, queued_ns), run->phases.items[lock->phase].wall_ns);
	FOR_EACH (hold, &lock->holds)
		hold->time_ns *= scale * share_of(lock->occupied_ns, fmax(held_ns, queued_ns));
}

/* Until waits have been seen, they are taken to fall on the lanes that hold the lock. */
static void add_station(struct model_run *run, struct candidate *lock)
{
	struct phase *phase = &run->phases.items[lock->phase];
	struct station station = {lock->lock, lock->occupied_ns, .wait_ns = lock->wait_ns};
	size_t place = phase->stations.count;
	struct intern users = INTERN_WITH(double);
	double all_ns = 0;

	FOR_EACH (index, &lock->waits) {
		const struct entry *entry = &run->entries.items[*index];

		*(double *)intern_entry(&users, &entry->lane, sizeof(int32_t)) += entry->time_ns;
		all_ns += entry->time_ns;
	}
	FOR_EACH (hold, &lock->holds) {
		double time_ns = lock->wait_ns > 0 ? 0 : hold->time_ns;

		*(double *)intern_entry(&users, &run->entries.items[hold->entry].lane,
					sizeof(int32_t)) += time_ns;
		all_ns += time_ns;
	}
	for (int32_t id = 0; users.count > 1 && id < (int32_t)users.count; id++) {
		struct lane *lane = &run->lanes.items[*(const int32_t *)intern_key(&users, id)];

		lane->wait_shares[place] = share_of(*(double *)intern_value(&users, id), all_ns);
		run->gangs.items[lane->gang].users[place]++;
		station.users++;
	}
	FOR_EACH (hold, &lock->holds)
		if (station.users > 0)
			VECTOR_PUSH(&station.holds, *hold);
	if (station.users > 0)
		VECTOR_PUSH(&phase->stations, station);
	intern_clear(&users);
}

void run_find_stations(struct model_run *run)
{
	struct search search = {.run = run};

	for (size_t i = 0; i < run->entries.count; i++)
		note_entry(&search, (int32_t)i);
	FOR_EACH (loss, &run->losses)
		if (loss->key.cause == CAUSE_CONTENTION && !loss_goes_with_waste(run, loss))
			note_loss(&search, loss);
	struct lock_class *classes = describe_classes(&search);

	FOR_EACH (lock, &search.candidates)
		measure(run, lock,
			lock_object(run->profile, lock->lock) < 0 ? (struct lock_class){1, 1}
								  : classes[lock->lock]);
	RANK_BY(&search.candidates, occupied_ns);
	FOR_EACH (lock, &search.candidates) {
		/* Followers hold a lock for a share of the time, however long that is. */
		if (run->phases.items[lock->phase].stations.count < MAX_STATIONS &&
		    lock->occupied_ns > 0 && lock->followers_ns <= MAJORITY * lock->queued_ns)
			add_station(run, lock);
		free(lock->holds.items);
		free(lock->blamed.items);
		free(lock->waits.items);
	}
	free(classes);
	free(search.candidates.items);
	intern_clear(&search.places);
}
