#include "dump/analysis/predict.h"

#include "dump/analysis/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A replay reads every snapshot, so only the findings that lose most get one. */
#define MAX_REPLAYS 6
#define SMALLEST_REPLAYED_SHARE 0.005

#define HIGHEST_SPEEDUP 1000

/* Threads with this share of the blame of the worst are part of the slowest stage. */
#define STAGE_SHARE 0.5

struct predictor {
	const struct analysis *analysis;
	double unchanged_ns; /* the length of a replay with no change, or 0 until needed */
	int replays;
};

static double *unit_factors(const struct profile *profile)
{
	double *factors = xcalloc(profile->activities.count, sizeof(*factors));

	for (size_t i = 0; i < profile->activities.count; i++)
		factors[i] = 1;
	return factors;
}

static double replayed_wall_ns(struct predictor *predictor, const struct scenario *scenario)
{
	const struct analysis *analysis = predictor->analysis;
	const struct weights *weights = &analysis->weights;

	if (predictor->unchanged_ns == 0)
		predictor->unchanged_ns = replay_length_ns(
			analysis->view, weights, &analysis->objects, &(struct scenario){0});
	if (predictor->unchanged_ns == 0)
		return weights->wall_ns;
	predictor->replays++;
	return weights->wall_ns *
	       replay_length_ns(analysis->view, weights, &analysis->objects, scenario) /
	       predictor->unchanged_ns;
}

static bool is_part_of(const struct profile *profile, const struct activity *activity,
		       const struct fault *fault)
{
	if (fault->object >= 0)
		return activity->object == fault->object;
	return cause_in_kernel(activity) == fault->cause &&
	       location_function(profile, activity_culprit(profile, activity)) == fault->detail;
}

static double wall_without_waits_ns(struct predictor *predictor, const struct fault *fault)
{
	const struct analysis *analysis = predictor->analysis;
	const struct profile *profile = analysis->profile;
	double *factors = unit_factors(profile);

	for (size_t i = 0; i < profile->activities.count; i++)
		if (analysis->view->activities[i] &&
		    is_part_of(profile, &profile->activities.items[i], fault))
			factors[i] = 0;
	double wall_ns = replayed_wall_ns(predictor, &(struct scenario){.factors = factors});

	free(factors);
	return wall_ns;
}

static double wall_with_stage_spread_ns(struct predictor *predictor, const struct finding *finding)
{
	bool *spread = xcalloc(predictor->analysis->profile->threads.count, sizeof(*spread));
	struct scenario scenario = {NULL, spread, finding->sum.first_ns, finding->sum.last_ns};

	FOR_EACH (charge, &finding->threads)
		spread[charge->thread] =
			charge->time_ns >= STAGE_SHARE * finding->threads.items[0].time_ns;
	double wall_ns = replayed_wall_ns(predictor, &scenario);

	free(spread);
	return wall_ns;
}

/* Waking waiters looks like work, and snapshots misjudge very short waits; the clocks do not. */
static double unsampled_lock_cost_ns(const struct analysis *analysis, const struct finding *finding)
{
	const struct object_row *lock = &analysis->objects.rows[finding->fault.object];
	double threads = fmax(2, (double)finding->threads.count);

	if (!lock->exact)
		return 0;
	double costly_share = fmin(1, share_of(finding->sum.lost_ns, lock->sampled_wait_ns));

	return (lock->unlock_ns + (lock->wait_ns - lock->sampled_wait_ns) * costly_share) /
	       fmin(analysis->cpus, threads);
}

/* No number of threads gets a lock's critical sections done sooner. */
static double tightest_lock_ns(const struct analysis *analysis)
{
	FOR_EACH (ceiling, &analysis->ceilings)
		if (ceiling->object >= 0)
			return ceiling->serial_ns;
	return 0;
}

static double wall_if_fixed_ns(struct predictor *predictor, const struct finding *finding)
{
	const struct analysis *analysis = predictor->analysis;
	double shared_ns = analysis->weights.wall_ns - finding->sum.saved_ns;
	bool replayable =
		predictor->replays < MAX_REPLAYS &&
		finding->sum.wall_ns > SMALLEST_REPLAYED_SHARE * analysis->weights.wall_ns;

	switch (finding->fault.cause) {
	case CAUSE_CONTENTION:
		if (!replayable)
			return shared_ns;
		double replayed_ns = wall_without_waits_ns(predictor, &finding->fault);

		/* Peers may take their work from a common pool, which the replay cannot know. */
		if (finding->sum.peer_ns > (finding->sum.lost_ns - finding->sum.peer_ns) / 2)
			return fmin(shared_ns, replayed_ns);
		return replayed_ns;
	case CAUSE_IO:
	case CAUSE_SLEEP:
		return replayable ? wall_without_waits_ns(predictor, &finding->fault) : shared_ns;
	case CAUSE_STARVATION:
		if (!replayable || finding->reason_ns[REASON_NONE] +
						   finding->reason_ns[REASON_SLEEP] +
						   finding->reason_ns[REASON_IO] <
					   finding->evidence_ns / 2)
			return shared_ns;
		return wall_with_stage_spread_ns(predictor, finding);
	case CAUSE_TOO_FEW_THREADS:
		return fmax(shared_ns, tightest_lock_ns(analysis));
	default:
		return shared_ns;
	}
}

static double speedup_to(const struct analysis *analysis, double new_wall_ns)
{
	double wall_ns = analysis->weights.wall_ns;

	return wall_ns > 0 ? wall_ns / fmax(new_wall_ns, wall_ns / HIGHEST_SPEEDUP) : 1;
}

void predict_findings(const struct analysis *analysis, finding_list *findings)
{
	struct predictor predictor = {.analysis = analysis};
	double work_ns = analysis->ledger.busy_ns + analysis->ledger.hooks_ns;

	FOR_EACH (finding, findings) {
		double wall_ns = wall_if_fixed_ns(&predictor, finding);

		if (!finding_is_quota(finding))
			wall_ns = fmax(wall_ns, work_ns / analysis->cpus);
		if (finding->fault.cause == CAUSE_CONTENTION && finding->fault.object >= 0)
			wall_ns = fmax(wall_ns / 2,
				       wall_ns - unsampled_lock_cost_ns(analysis, finding));
		finding->speedup = speedup_to(analysis, wall_ns);
	}
}

/* A function's work, sleeps and I/O get faster; its waits for other threads follow from theirs. */
static bool apply_change(double *factors, const struct profile *profile, const char *change,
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
			factors[i] /= factor;
	}
	free(within);
	free(named);
	return true;
}

/* A lock that was seldom waited for may be the limit once the code around it is faster. */
static double tightest_lock_after_ns(const struct analysis *analysis, const double *factors)
{
	const struct profile *profile = analysis->profile;
	double *held_ns = xcalloc(profile->objects.count, sizeof(*held_ns));
	double tightest_ns = 0;

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		FOR_EACH_HELD (held, profile, activity->context) {
			int32_t lock = profile->contexts.items[held].index;

			if (activity->state == STATE_BUSY)
				held_ns[lock] +=
					analysis->weights.activities[i].during.time_ns * factors[i];
			tightest_ns =
				fmax(tightest_ns, object_serial_ns(profile, lock, held_ns[lock]));
		}
	}
	free(held_ns);
	return tightest_ns;
}

double predict_what_if(const struct analysis *analysis, const string_list *changes,
		       struct problem *problem)
{
	struct predictor predictor = {.analysis = analysis};
	double *factors = unit_factors(analysis->profile);
	double speedup = NAN;

	FOR_EACH (change, changes)
		apply_change(factors, analysis->profile, *change, problem);
	if (!problem->found) {
		double replayed_ns =
			replayed_wall_ns(&predictor, &(struct scenario){.factors = factors});
		double locked_ns =
			fmin(analysis->weights.wall_ns, tightest_lock_after_ns(analysis, factors));

		speedup = speedup_to(analysis, fmax(replayed_ns, locked_ns));
	}
	free(factors);
	return speedup;
}
