/* Makes objects of the known locks, with their waits, their holders and their cost in CPU time. */
#include "dump/analysis/ranking.h"
#include "dump/analysis/words.h"
#include "dump/model/0-recognize/holders.h"
#include "dump/model/0-recognize/known_locks.h"
#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

/* An outer lock's function is within this many frames of its wait. */
#define OUTER_FRAMES 8

#define SLOW_PATH "__lll_lock_wait*|__lll_lock_wake*"

struct sighting {
	const struct known_lock *known; /* or NULL */
	int32_t subject; /* tells locks of one sort apart: a file or a function; or none */
	int32_t callee;  /* the function that the program called */
	bool is_slow;    /* it waits, or is on its way to sleep or to wake another */
};

struct hidden_lock {
	const struct known_lock *known;
	int32_t subject;
	double slow_ns, inside_ns;
	index_list activities;
};

struct search {
	struct inspection *inspection;
	struct profile *profile;
	struct sighting *sightings; /* for each activity */
	VECTOR(struct hidden_lock) locks;
};

static bool is_inner(const struct known_lock *known)
{
	return known->style <= STYLE_INNER_BRIEF;
}

/* Of the first `count` in the table. */
static const struct known_lock *look_up(const char *function, size_t count, enum lock_style first,
					enum lock_style last)
{
	for (const struct known_lock *known = known_locks; known < known_locks + count; known++)
		if (known->style >= first && known->style <= last &&
		    is_among(function, known->functions))
			return known;
	return NULL;
}

/* The innermost known function has the lock: fopen() may wait for that of malloc(). */
static struct sighting sight_in_library(const struct search *search, int32_t index)
{
	const struct profile *profile = search->profile;
	const struct activity *activity = activity_at(search->inspection, index);
	const struct known_lock *other = &known_locks[known_lock_count - 1];
	struct sighting sighting = {NULL, PROFILE_NONE, PROFILE_NONE,
				    activity->reason == REASON_HIDDEN_LOCK};
	int32_t outermost = PROFILE_NONE;

	FOR_EACH_LIBRARY_FRAME (frame, profile, activity->context) {
		int32_t function = frame_function(profile, frame);
		const char *name = function_name(profile, function);
		const struct known_lock *known =
			look_up(name, known_lock_count - 1, STYLE_INNER, STYLE_FILE);

		sighting.is_slow |= is_among(name, SLOW_PATH);
		sighting.known = sighting.known ?: known;
		sighting.callee = known && known == sighting.known ? function : sighting.callee;
		if (has_symbol(name) && !strchr("_[", *name) && !strstr(name, "::"))
			outermost = function;
	}
	if (!sighting.known && outermost >= 0 &&
	    find_call(search->inspection, index, other->functions) >= 0)
		return (struct sighting){other, outermost, outermost, true};
	if (sighting.known && sighting.known->style == STYLE_FILE) {
		sighting.subject = activity->target;
		sighting.known = sighting.is_slow ? sighting.known : NULL;
	}
	return sighting;
}

/* An interpreter waits for much else, but not in a condition, and not so near its own loop. */
static bool may_be(const struct known_lock *known, enum object_kind kind, int depth)
{
	return known->style != STYLE_INTERPRETER || (kind == KIND_CONDITION && depth < 2);
}

static struct sighting sight_outer(const struct search *search, const struct activity *activity)
{
	const struct profile *profile = search->profile;
	enum object_kind kind = profile->objects.items[activity->object].kind;
	int32_t context = activity->context;

	for (int depth = 0; context >= 0 && depth < OUTER_FRAMES &&
			    profile->contexts.items[context].kind != FRAME_THREAD;
	     context = profile->contexts.items[context].parent) {
		int32_t function = frame_function(profile, context);
		const struct known_lock *known =
			look_up(function_name(profile, function), known_lock_count, STYLE_OUTER,
				STYLE_INTERPRETER);

		if (known && may_be(known, kind, depth))
			return (struct sighting){
				known,
				known->name ? PROFILE_NONE
					    : location_function(
						      profile, activity_culprit(profile, activity)),
				function, true};
		depth += function >= 0;
	}
	return (struct sighting){0};
}

static struct sighting sight(const struct search *search, int32_t index)
{
	if (is_claimed(search->inspection, index))
		return (struct sighting){0};
	index = search->inspection->survey.likes[index];
	const struct activity *activity = activity_at(search->inspection, index);

	if (activity->reason == REASON_HIDDEN_LOCK || activity->reason == REASON_NONE)
		return sight_in_library(search, index);
	if (activity->object < 0 ||
	    object_family(search->profile, activity->object) != FAMILY_SIGNAL)
		return (struct sighting){0};
	return sight_outer(search, activity);
}

static void gather(struct search *search)
{
	struct intern keys = {0};

	FOR_EACH_ACTIVITY (index, search->inspection) {
		struct sighting sighting = search->sightings[index] = sight(search, index);
		double time_ns = search->inspection->time_ns[index];
		bool added;

		if (!sighting.known)
			continue;
		int32_t key[] = {(int32_t)(sighting.known - known_locks), sighting.subject};
		int32_t id = intern_add(&keys, key, sizeof(key), &added);

		if (added)
			VECTOR_PUSH(&search->locks,
				    {.known = sighting.known, .subject = sighting.subject});
		VECTOR_PUSH(&search->locks.items[id].activities, index);
		search->locks.items[id].inside_ns += time_ns;
		search->locks.items[id].slow_ns += sighting.is_slow ? time_ns : 0;
	}
	intern_clear(&keys);
}

static struct phrase name_lock(const struct search *search, const struct hidden_lock *lock)
{
	const struct profile *profile = search->profile;
	tally_list callees = {0};

	if (lock->known->name)
		return say("%s", lock->known->name);
	if (lock->known->style == STYLE_OUTER)
		return say("spin lock in %s", function_name(profile, lock->subject));
	if (lock->known->style == STYLE_FILE && lock->subject >= 0)
		return say("lock on %s", profile->targets.items[lock->subject]);
	FOR_EACH (index, &lock->activities)
		if (search->sightings[*index].is_slow)
			tally_add(&callees, search->sightings[*index].callee,
				  search->inspection->time_ns[*index]);
	return say("lock in %s", function_name(profile, tally_close(&callees)));
}

/* An object that was waited for only as this lock gives it its exact counts. */
static void take_over_counts(struct search *search, const bool *moved, int32_t object)
{
	struct profile *profile = search->profile;
	bool *remains = xcalloc(profile->objects.count, sizeof(*remains));

	FOR_EACH (activity, &profile->activities)
		if (activity->object >= 0)
			remains[activity->object] = true;
	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			if (!moved[site->object] || remains[site->object])
				continue;
			site->object = object;
			profile->objects.items[object].sampled_only = false;
		}
		FOR_EACH (waits, &stage->waits)
			if (moved[waits->object] && !remains[waits->object])
				waits->object = object;
	}
	free(remains);
}

static void move_waits(struct search *search, const struct hidden_lock *lock, int32_t object)
{
	struct profile *profile = search->profile;
	bool *moved = xcalloc(profile->objects.count, sizeof(*moved));

	FOR_EACH (index, &lock->activities) {
		struct activity *activity = activity_at(search->inspection, *index);

		if (activity->reason == REASON_NONE)
			continue;
		if (activity->object >= 0)
			moved[activity->object] = true;
		activity->reason = REASON_OBJECT;
		activity->object = object;
		activity->site = activity_culprit(profile, activity);
		activity->target = PROFILE_NONE;
	}
	take_over_counts(search, moved, object);
	free(moved);
}

static void find_holders(struct search *search, const struct hidden_lock *lock, int32_t object)
{
	bool *may_hold = xcalloc(search->profile->activities.count, sizeof(*may_hold));

	FOR_EACH_ACTIVITY (index, search->inspection) {
		enum wait_reason reason = activity_at(search->inspection, index)->reason;
		bool is_delayed = reason == REASON_IO || reason == REASON_SLEEP ||
				  reason == REASON_PAGE_FAULT;

		may_hold[index] = reason == REASON_NONE ||
				  (is_delayed && lock->known->style != STYLE_INTERPRETER);
		if (is_inner(lock->known))
			may_hold[index] &=
				find_call(search->inspection, index, lock->known->functions) >= 0;
	}
	infer_holders(search->inspection, object, may_hold);
	free(may_hold);
}

/* The cache lines that the function fights over are the lock's, and those of what it guards. */
static void claim_calls(struct search *search, const struct hidden_lock *lock, int32_t object)
{
	struct profile *profile = search->profile;
	int32_t waste = profile_add_waste(
		profile, (struct waste){WASTE_CONTENTION, profile->objects.items[object].name,
					.object = object, .function = PROFILE_NONE});
	bool is_all_waste = lock->known->style == STYLE_INNER_BRIEF &&
			    lock->slow_ns > SIZEABLE * lock->inside_ns;

	FOR_EACH (index, &lock->activities) {
		const struct activity *activity = activity_at(search->inspection, *index);

		if (activity->reason == REASON_NONE &&
		    (is_all_waste || search->sightings[*index].is_slow ||
		     activity->state == STATE_WASTING || activity->line == LINE_PASSED))
			claim(search->inspection, *index, waste, 1);
	}
}

static void add_lock(struct search *search, const struct hidden_lock *lock)
{
	struct profile *profile = search->profile;
	struct phrase name = name_lock(search, lock);
	int32_t object = (int32_t)profile->objects.count;

	VECTOR_PUSH(&profile->objects,
		    {.name = profile_keep_string(profile, name.text, strlen(name.text)),
		     .kind = lock->known->kind,
		     .file = PROFILE_NONE,
		     .instances = 1,
		     .sampled_only = true,
		     .futex_lock = true,
		     .known = lock->known});
	move_waits(search, lock, object);
	find_holders(search, lock, object);
	if (is_inner(lock->known))
		claim_calls(search, lock, object);
}

void recognize_hidden_locks(struct inspection *inspection)
{
	struct search search = {inspection, inspection->profile,
				.sightings = xcalloc(inspection->profile->activities.count,
						     sizeof(struct sighting))};

	gather(&search);
	RANK_BY(&search.locks, slow_ns);
	FOR_EACH (lock, &search.locks) {
		if (lock - search.locks.items < MAX_STATIONS &&
		    lock->slow_ns > SLIGHT * lock->inside_ns)
			add_lock(&search, lock);
		free(lock->activities.items);
	}
	free(search.locks.items);
	free(search.sightings);
}
