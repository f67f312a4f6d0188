/*
 * While some wait, the holder is one of the lock's other users. Only one thread at a time can be in
 * the critical section, so it is the one in the function that most often has exactly one.
 */
#include "dump/model/0-recognize/holders.h"

#include <stdlib.h>

struct search {
	struct inspection *inspection;
	struct profile *profile;
	int32_t object;
	const bool *may_hold;
	index_list users;
	struct sample *samples; /* for each thread, as they were recorded */
	int32_t *sets;          /* for each thread, 1 + the set that has only it */
	struct occupancy {
		int threads;
		double alone_ns;
	} * functions; /* 1 + a function */
};

static bool waits(const struct search *search, int32_t activity)
{
	return activity >= 0 && activity_at(search->inspection, activity)->object == search->object;
}

/* NULL unless the thread may be the holder. */
static struct occupancy *occupancy_of(const struct search *search, int32_t thread)
{
	int32_t activity = search->samples[thread].activity;

	return activity >= 0 && search->may_hold[activity] && !waits(search, activity)
		       ? &search->functions[1 + culprit_of(search->inspection, activity)]
		       : NULL;
}

static void rewind_samples(struct search *search)
{
	for (size_t thread = 0; thread < search->profile->threads.count; thread++)
		search->samples[thread].activity = PROFILE_NONE;
}

/* Returns whether any thread waits. */
static bool advance(struct search *search, const struct snapshot *snapshot)
{
	const struct sample *changes = search->profile->changes.items;

	for (uint32_t i = snapshot->first_change;
	     i < snapshot->first_change + snapshot->change_count; i++)
		search->samples[changes[i].thread] = changes[i];
	FOR_EACH (user, &search->users)
		if (waits(search, search->samples[*user].activity))
			return true;
	return false;
}

static void count_occupants(struct search *search, double duration_ns)
{
	for (int pass = 0; pass < 2; pass++) {
		FOR_EACH (user, &search->users) {
			struct occupancy *function = occupancy_of(search, *user);

			if (function && pass == 1 && function->threads == 1)
				function->alone_ns += duration_ns;
			if (function)
				function->threads = pass == 0 ? function->threads + 1 : 0;
		}
	}
}

static int32_t choose_holder(struct search *search)
{
	int32_t holder = PROFILE_NONE;
	double most_ns = -1;

	FOR_EACH (user, &search->users) {
		const struct occupancy *function = occupancy_of(search, *user);

		if (function && function->alone_ns > most_ns) {
			holder = *user;
			most_ns = function->alone_ns;
		}
	}
	if (holder < 0)
		return AWAITED_HANDOFF;
	if (!search->sets[holder]) {
		index_list set = {0};

		VECTOR_PUSH(&set, holder);
		VECTOR_PUSH(&search->profile->thread_sets, set);
		search->sets[holder] = (int32_t)search->profile->thread_sets.count;
	}
	return search->sets[holder] - 1;
}

static void name_holders(struct search *search)
{
	struct profile *profile = search->profile;
	__typeof__(profile->changes) changes = {0};

	rewind_samples(search);
	FOR_EACH (snapshot, &profile->snapshots) {
		bool is_contended = advance(search, snapshot);
		int32_t holder = is_contended ? choose_holder(search) : AWAITED_UNKNOWN;
		uint32_t first = (uint32_t)changes.count;

		for (uint32_t i = 0; i < snapshot->change_count; i++)
			if (!waits(search,
				   profile->changes.items[snapshot->first_change + i].activity))
				VECTOR_PUSH(&changes,
					    profile->changes.items[snapshot->first_change + i]);
		for (size_t i = 0; is_contended && i < search->users.count; i++) {
			struct sample sample = search->samples[search->users.items[i]];

			sample.awaited = holder;
			if (waits(search, sample.activity))
				VECTOR_PUSH(&changes, sample);
		}
		snapshot->first_change = first;
		snapshot->change_count = (uint32_t)changes.count - first;
	}
	free(profile->changes.items);
	profile->changes = changes;
}

/* A thread that was never seen to wait is a user if it is of the same kind as one that was. */
static void find_users(struct search *search)
{
	const struct profile *profile = search->profile;
	bool *groups = xcalloc(1 + profile->groups.count, sizeof(*groups));

	FOR_EACH (change, &profile->changes)
		groups[1 + profile->threads.items[change->thread].group] |=
			waits(search, change->activity);
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		if (groups[1 + profile->threads.items[thread].group])
			VECTOR_PUSH(&search->users, thread);
	free(groups);
}

void infer_holders(struct inspection *inspection, int32_t object, const bool *may_hold)
{
	struct profile *profile = inspection->profile;
	struct search search = {
		inspection,
		profile,
		object,
		may_hold,
		.samples = xcalloc(profile->threads.count, sizeof(struct sample)),
		.sets = xcalloc(profile->threads.count, sizeof(int32_t)),
		.functions = xcalloc(1 + profile->functions.count, sizeof(struct occupancy)),
	};

	find_users(&search);
	rewind_samples(&search);
	FOR_EACH (snapshot, &profile->snapshots)
		if (advance(&search, snapshot))
			count_occupants(&search, (double)snapshot->duration_ns);
	name_holders(&search);
	free(search.users.items);
	free(search.samples);
	free(search.sets);
	free(search.functions);
}
