/*
 * Estimates a run in which some functions are faster. Waiting for locks has two parts: what is
 * forced, since holds cannot overlap, and what comes of chance meetings. The first is worked out
 * afresh, and the second shrinks with the holds.
 */
#include "dump/analysis/predict.h"
#include "dump/analysis/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The most that chance meetings are taken to grow by. */
#define MOST_GROWTH 4

enum what_if_lane {
	AS_RECORDED,
	CHANGED, /* each lock wait is as much shorter as its holder is faster */
	NO_LOCKS,
	CHANGED_NO_LOCKS,
	FORCED, /* nobody waits for a lock, but the run is as long as its holds need */
	CHANGED_FORCED,
};

/* A function's work, sleeps and I/O get faster; its waits for other threads follow from theirs. */
static bool apply_change(struct lanes *factors, const struct profile *profile, const char *change,
			 struct problem *problem)
{
	const char *equals = strrchr(change, '=');
	char *end = NULL;
	double factor = equals ? strtod(equals + 1, &end) : NAN;

	if (!(factor >= 1.0 / HIGHEST_SPEEDUP) || (*end && strcmp(end, "x") != 0))
		return problem_set(
			problem, "--what-if %s: expected FUNCTION=FACTOR, such as parse=2", change);
	char *name = xasprintf("%.*s", (int)(equals - change), change);
	bool *named = functions_named(profile, name, problem);

	free(name);
	if (!named)
		return false;
	bool *within = contexts_within(profile, named, false);

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		if (activity->context >= 0 && within[activity->context] && activity->object < 0 &&
		    activity->reason != REASON_CHILD && activity->reason != REASON_REQUEST)
			factors[i].of[CHANGED] /= factor;
	}
	free(within);
	free(named);
	return true;
}

static void derive_lock_lanes(struct scenarios *scenarios, const struct profile *profile)
{
	for (size_t i = 0; i < profile->activities.count; i++) {
		int32_t object = profile->activities.items[i].object;
		bool lock_wait = object >= 0 && object_family(profile, object) == FAMILY_LOCK;
		double *factors = scenarios->factors[i].of;

		factors[NO_LOCKS] = factors[FORCED] = lock_wait ? 0 : 1;
		factors[CHANGED_NO_LOCKS] = factors[CHANGED_FORCED] =
			lock_wait ? 0 : factors[CHANGED];
	}
	scenarios->exclusive.of[FORCED] = scenarios->exclusive.of[CHANGED_FORCED] = 1;
	scenarios->any_exclusive = true;
}

static double changed_wall_ns(const double *wall_ns)
{
	double chance_ns = wall_ns[AS_RECORDED] - wall_ns[FORCED];
	double growth = share_of(wall_ns[CHANGED] - wall_ns[CHANGED_NO_LOCKS],
				 wall_ns[AS_RECORDED] - wall_ns[NO_LOCKS]);

	if (chance_ns <= 0)
		return wall_ns[CHANGED_FORCED] * share_of(wall_ns[AS_RECORDED], wall_ns[FORCED]);
	return wall_ns[CHANGED_FORCED] + chance_ns * fmin(MOST_GROWTH, fmax(0, growth));
}

double predict_what_if(const struct analysis *analysis, const string_list *changes,
		       struct problem *problem)
{
	struct scenarios scenarios = scenarios_new(analysis->profile);
	double speedup = NAN;

	FOR_EACH (change, changes)
		apply_change(scenarios.factors, analysis->profile, *change, problem);
	if (!problem->found) {
		derive_lock_lanes(&scenarios, analysis->profile);
		struct lanes wall_ns = replay_wall_ns(analysis, &scenarios);

		speedup = speedup_to(analysis, changed_wall_ns(wall_ns.of));
	}
	scenarios_free(&scenarios);
	return speedup;
}
