#include "dump/analysis/deadlocks.h"

#include "dump/profile/cursor.h"
#include "lib/common/intern.h"

#include <stdlib.h>

/* A snapshot is not taken in an instant, so a shorter wait may only seem to close a cycle. */
#define SHORTEST_STUCK_NS 10000000

enum mark {
	UNSEEN,
	ON_PATH,
	DONE,
};

struct search {
	const struct profile *profile;
	struct sample *last;   /* for each thread; the activity is none if it was never seen */
	int32_t *last_holding; /* for each thread, its last activity with a lock held, or none */
	enum mark *marks;
	size_t *explored; /* for each thread set, how many members are done */
	index_list path;
	deadlock_list found;
};

/* While a process is being killed, its threads still wait but their holders can't be read. */
static bool only_loses_holder(const struct profile *profile, const struct sample *before,
			      const struct sample *after)
{
	return before->activity >= 0 && before->awaited >= 0 && after->awaited == AWAITED_HANDOFF &&
	       profile->activities.items[before->activity].object ==
		       profile->activities.items[after->activity].object;
}

static void find_last_samples(struct search *search)
{
	const struct profile *profile = search->profile;

	for (size_t i = 0; i < profile->threads.count; i++)
		search->last[i].activity = search->last_holding[i] = PROFILE_NONE;
	FOR_EACH (change, &profile->changes) {
		if (change->activity < 0)
			continue;
		int32_t context = profile->activities.items[change->activity].context;

		if (!only_loses_holder(profile, &search->last[change->thread], change))
			search->last[change->thread] = *change;
		if (context >= 0 && profile->contexts.items[context].held >= 0)
			search->last_holding[change->thread] = change->activity;
	}
}

/* The wait that the thread was in for good, if particular threads could have ended it; or NULL. */
static const struct activity *stuck_wait_of(const struct search *search, int32_t index)
{
	const struct profile *profile = search->profile;
	const struct thread *thread = &profile->threads.items[index];
	const struct sample *sample = &search->last[index];

	if (sample->activity < 0 || sample->awaited < 0 || thread->stuck_ns < 0 ||
	    thread->end_ns - thread->stuck_ns < SHORTEST_STUCK_NS)
		return NULL;
	const struct activity *activity = &profile->activities.items[sample->activity];

	return activity->object >= 0 && object_family(profile, activity->object) != FAMILY_IDLE
		       ? activity
		       : NULL;
}

/* For a holder that no snapshot saw: the only place where the lock was ever taken, or none. */
static int32_t only_site_of(const struct profile *profile, int32_t lock)
{
	int32_t location = PROFILE_NONE;

	if (object_family(profile, lock) != FAMILY_LOCK)
		return PROFILE_NONE;
	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			if (site->object != lock || site->acquisitions == 0)
				continue;
			if (site->location < 0 || (location >= 0 && location != site->location))
				return PROFILE_NONE;
			location = site->location;
		}
	}
	return location;
}

static struct stuck_wait describe_wait(const struct search *search, int32_t thread, int32_t holder)
{
	const struct profile *profile = search->profile;
	const struct activity *activity = stuck_wait_of(search, thread);
	int32_t holding = search->last_holding[holder];
	struct stuck_wait wait = {
		.thread = thread,
		.object = activity->object,
		.location =
			function_is_programs(profile, location_function(profile, activity->site))
				? activity->site
				: activity_culprit(profile, activity),
		.holder = holder,
		.taken_at = PROFILE_NONE,
		.stuck_ns = (double)(profile->threads.items[thread].end_ns -
				     profile->threads.items[thread].stuck_ns),
	};

	if (holding >= 0)
		FOR_EACH_HELD (held, profile, profile->activities.items[holding].context)
			if (profile->contexts.items[held].index == wait.object)
				wait.taken_at = profile->contexts.items[held].site;
	if (wait.taken_at < 0)
		wait.taken_at = only_site_of(profile, wait.object);
	return wait;
}

/* The end of the path leads back to `first`. Takes the cycle off the path. */
static void cut_cycle(struct search *search, int32_t first)
{
	const index_list *path = &search->path;
	struct deadlock deadlock = {0};
	size_t start = path->count - 1;

	while (path->items[start] != first)
		start--;
	for (size_t i = start; i < path->count; i++) {
		VECTOR_PUSH(&deadlock.waits,
			    describe_wait(search, path->items[i],
					  i + 1 < path->count ? path->items[i + 1] : first));
		search->marks[path->items[i]] = DONE;
	}
	search->path.count = start;
	VECTOR_PUSH(&search->found, deadlock);
}

static void enter(struct search *search, int32_t thread)
{
	search->marks[thread] = stuck_wait_of(search, thread) ? ON_PATH : DONE;
	if (search->marks[thread] == ON_PATH)
		VECTOR_PUSH(&search->path, thread);
}

static void find_cycles_from(struct search *search, int32_t start)
{
	enter(search, start);
	while (search->path.count > 0) {
		int32_t thread = search->path.items[search->path.count - 1];
		int32_t awaited = search->last[thread].awaited;
		const index_list *set = &search->profile->thread_sets.items[awaited];
		size_t *explored = &search->explored[awaited];

		if (*explored == set->count) {
			search->marks[thread] = DONE;
			search->path.count--;
		} else if (search->marks[set->items[*explored]] == UNSEEN) {
			enter(search, set->items[*explored]);
		} else if (search->marks[set->items[*explored]] == ON_PATH) {
			cut_cycle(search, set->items[*explored]);
		} else {
			++*explored;
		}
	}
}

/* The holder that had exited well before the thread stopped waiting for its lock, or none. */
static int32_t exited_holder(const struct search *search, int32_t thread)
{
	const struct profile *profile = search->profile;
	const struct activity *activity = stuck_wait_of(search, thread);

	if (!activity || object_family(profile, activity->object) != FAMILY_LOCK)
		return PROFILE_NONE;
	FOR_EACH (holder, &profile->thread_sets.items[search->last[thread].awaited])
		if (profile->threads.items[thread].end_ns -
			    profile->threads.items[*holder].end_ns >=
		    SHORTEST_STUCK_NS)
			return *holder;
	return PROFILE_NONE;
}

static void find_abandoned_locks(struct search *search)
{
	struct intern locks = {0};
	size_t first = search->found.count;

	for (int32_t thread = 0; thread < (int32_t)search->profile->threads.count; thread++) {
		int32_t holder = exited_holder(search, thread);

		if (holder < 0)
			continue;
		struct stuck_wait wait = describe_wait(search, thread, holder);
		int32_t key[] = {wait.object, holder};
		size_t place = first + (size_t)intern_add(&locks, key, sizeof(key), NULL);

		if (place == search->found.count)
			VECTOR_PUSH(&search->found, {.abandoned = true});
		VECTOR_PUSH(&search->found.items[place].waits, wait);
	}
	intern_clear(&locks);
}

static void search_open(struct search *search, const struct profile *profile)
{
	size_t threads = profile->threads.count;

	*search = (struct search){
		.profile = profile,
		.last = xcalloc(threads, sizeof(*search->last)),
		.last_holding = xcalloc(threads, sizeof(*search->last_holding)),
		.marks = xcalloc(threads, sizeof(*search->marks)),
		.explored = xcalloc(profile->thread_sets.count, sizeof(*search->explored)),
	};
	find_last_samples(search);
}

static void search_close(struct search *search)
{
	free(search->last);
	free(search->last_holding);
	free(search->marks);
	free(search->explored);
	free(search->path.items);
}

deadlock_list deadlocks_find(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct search search;

	if (view->to_ns < profile->run.wall_ns)
		return (deadlock_list){0};
	search_open(&search, profile);
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		if (search.marks[thread] == UNSEEN)
			find_cycles_from(&search, thread);
	find_abandoned_locks(&search);
	search_close(&search);
	return search.found;
}

struct stuck_wait longest_stuck_lock_wait(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct stuck_wait longest = {0};
	struct search search;

	if (view->to_ns < profile->run.wall_ns)
		return longest;
	search_open(&search, profile);
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++) {
		const struct activity *activity = stuck_wait_of(&search, thread);

		if (!activity || object_family(profile, activity->object) != FAMILY_LOCK)
			continue;
		const index_list *holders =
			&profile->thread_sets.items[search.last[thread].awaited];
		const struct thread *waiter = &profile->threads.items[thread];

		if (holders->count > 0 &&
		    (double)(waiter->end_ns - waiter->stuck_ns) > longest.stuck_ns)
			longest = describe_wait(&search, thread, holders->items[0]);
	}
	search_close(&search);
	return longest;
}

void deadlocks_free(deadlock_list *deadlocks)
{
	FOR_EACH (deadlock, deadlocks)
		free(deadlock->waits.items);
	free(deadlocks->items);
}
