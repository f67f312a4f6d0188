#include "dump/analysis/predict.h"

#include "dump/analysis/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of wall time: a finding that lasts less is not worth a replay. */
#define SMALLEST_REPLAYED_SHARE 0.005

#define HIGHEST_SPEEDUP 1000
#define WHAT_IF_LANE 1

/* Threads with this share of the blame of the worst are part of the slowest stage. */
#define STAGE_SHARE 0.5

/* Of a lock's lost time. */
#define PEER_SHARE 0.33

static struct scenarios scenarios_new(const struct profile *profile)
{
	struct scenarios scenarios = {
		.count = 1,
		.factors = xcalloc(profile->activities.count, sizeof(*scenarios.factors)),
		.spread = xcalloc(profile->threads.count, sizeof(*scenarios.spread)),
	};

	for (size_t i = 0; i < profile->activities.count; i++)
		scenarios.factors[i] = lanes_all(1);
	return scenarios;
}

static void scenarios_free(struct scenarios *scenarios)
{
	free(scenarios->factors);
	free(scenarios->spread);
}

static bool is_part_of(const struct profile *profile, const struct activity *activity,
		       const struct fault *fault)
{
	if (fault->object >= 0)
		return activity->object == fault->object;
	return cause_in_kernel(activity) == fault->cause &&
	       location_function(profile, activity_culprit(profile, activity)) == fault->detail;
}

static bool needs_replay(const struct analysis *analysis, const struct finding *finding)
{
	const double *reason_ns = finding->reason_ns;
	enum cause cause = finding->fault.cause;

	if (finding->sum.wall_ns < SMALLEST_REPLAYED_SHARE * analysis->weights.wall_ns)
		return false;
	if (cause == CAUSE_STARVATION)
		return reason_ns[REASON_NONE] + reason_ns[REASON_SLEEP] + reason_ns[REASON_IO] >
		       finding->evidence_ns / 2;
	return cause == CAUSE_CONTENTION || cause == CAUSE_IO || cause == CAUSE_SLEEP;
}

/* Returns the lane in which the finding is fixed, or 0. */
static int add_scenario(struct scenarios *scenarios, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct profile *profile = analysis->profile;

	if (scenarios->count == LANE_COUNT || !needs_replay(analysis, finding))
		return 0;
	int lane = scenarios->count++;

	if (finding->fault.cause == CAUSE_STARVATION) {
		scenarios->spread_from_ns[lane] = finding->sum.first_ns;
		scenarios->spread_to_ns[lane] = finding->sum.last_ns;
		FOR_EACH (charge, &finding->threads)
			if (charge->time_ns >= STAGE_SHARE * finding->threads.items[0].time_ns)
				scenarios->spread[charge->thread] |= 1U << lane;
		return lane;
	}
	for (size_t i = 0; i < profile->activities.count; i++)
		if (analysis->view->activities[i] &&
		    is_part_of(profile, &profile->activities.items[i], &finding->fault))
			scenarios->factors[i].of[lane] = 0;
	return lane;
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

/* `replayed_ns` is NAN if there was no replay. */
static double wall_if_fixed_ns(const struct analysis *analysis, const struct finding *finding,
			       double replayed_ns)
{
	double shared_ns = analysis->weights.wall_ns - finding->sum.saved_ns;
	double wall_ns = isnan(replayed_ns) ? shared_ns : replayed_ns;

	/* Peers may take their work from a common pool, which the replay cannot know. */
	if (finding->sum.peer_ns > PEER_SHARE * finding->sum.lost_ns)
		wall_ns = fmin(wall_ns, shared_ns);
	if (finding->fault.cause == CAUSE_TOO_FEW_THREADS)
		wall_ns = fmax(wall_ns, tightest_lock_ns(analysis));
	if (!finding_is_quota(finding))
		wall_ns = fmax(wall_ns, (analysis->ledger.busy_ns + analysis->ledger.hooks_ns) /
						analysis->cpus);
	if (finding->fault.cause == CAUSE_CONTENTION && finding->fault.object >= 0)
		wall_ns = fmax(wall_ns / 2, wall_ns - unsampled_lock_cost_ns(analysis, finding));
	return wall_ns;
}

static double speedup_to(const struct analysis *analysis, double new_wall_ns)
{
	double wall_ns = analysis->weights.wall_ns;

	return wall_ns > 0 ? wall_ns / fmax(new_wall_ns, wall_ns / HIGHEST_SPEEDUP) : 1;
}

void predict_findings(const struct analysis *analysis, finding_list *findings)
{
	struct scenarios scenarios = scenarios_new(analysis->profile);
	int *lanes = xcalloc(findings->count, sizeof(*lanes));
	struct lanes replayed_ns = {0};

	for (size_t i = 0; i < findings->count; i++)
		lanes[i] = add_scenario(&scenarios, analysis, &findings->items[i]);
	if (scenarios.count > 1)
		replayed_ns = replay_wall_ns(analysis, &scenarios);
	replayed_ns.of[0] = NAN;
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];

		finding->speedup = speedup_to(
			analysis, wall_if_fixed_ns(analysis, finding, replayed_ns.of[lanes[i]]));
	}
	free(lanes);
	scenarios_free(&scenarios);
}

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
			factors[i].of[WHAT_IF_LANE] /= factor;
	}
	free(within);
	free(named);
	return true;
}

/* A lock that was seldom waited for may be the limit once the code around it is faster. */
static double tightest_lock_after_ns(const struct analysis *analysis, const struct lanes *factors)
{
	const struct profile *profile = analysis->profile;
	double *held_ns = xcalloc(profile->objects.count, sizeof(*held_ns));
	double tightest_ns = 0;

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		FOR_EACH_HELD (held, profile, activity->context) {
			int32_t lock = profile->contexts.items[held].index;

			if (activity->state == STATE_BUSY)
				held_ns[lock] += analysis->weights.activities[i].during.time_ns *
						 factors[i].of[WHAT_IF_LANE];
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
	struct scenarios scenarios = scenarios_new(analysis->profile);
	double speedup = NAN;

	FOR_EACH (change, changes)
		apply_change(scenarios.factors, analysis->profile, *change, problem);
	if (!problem->found) {
		double replayed_ns = replay_wall_ns(analysis, &scenarios).of[WHAT_IF_LANE];
		double locked_ns = fmin(analysis->weights.wall_ns,
					tightest_lock_after_ns(analysis, scenarios.factors));

		speedup = speedup_to(analysis, fmax(replayed_ns, locked_ns));
	}
	scenarios_free(&scenarios);
	return speedup;
}
