#include "dump/analysis/predict.h"

#include "dump/analysis/replay.h"

#include <math.h>
#include <stdlib.h>

/* Of wall time: a finding that lasts less is not worth a replay. */
#define SMALLEST_REPLAYED_SHARE 0.005

#define LARGEST_LOSS_SCALE 1.5

/* Threads with this share of the blame of the worst are part of the slowest stage. */
#define STAGE_SHARE 0.5

/* Is it a wait that the finding's fix would end? */
static bool is_part_of(const struct profile *profile, const struct activity *activity,
		       const struct finding *finding)
{
	const struct fault *fault = &finding->fault;
	enum cause cause = cause_in_kernel(activity);
	int32_t function = location_function(profile, activity_culprit(profile, activity));

	if (fault->cause == CAUSE_STARVATION)
		return (cause == CAUSE_SLEEP || cause == CAUSE_IO) && function == finding->function;
	if (fault->object >= 0)
		return activity->object == fault->object;
	return cause == fault->cause && function == fault->detail;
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

static void spread_slowest_stage(struct scenarios *scenarios, int lane,
				 const struct finding *finding)
{
	scenarios->spread_from_ns[lane] = finding->sum.first_ns;
	scenarios->spread_to_ns[lane] = finding->sum.last_ns;
	FOR_EACH (charge, &finding->threads)
		if (charge->time_ns >= STAGE_SHARE * finding->threads.items[0].time_ns)
			scenarios->spread[charge->thread] |= 1U << lane;
}

/* Returns the lane in which the finding is fixed, or 0. */
static int add_scenario(struct scenarios *scenarios, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct profile *profile = analysis->profile;

	if (scenarios->count == LANE_COUNT || !needs_replay(analysis, finding))
		return 0;
	int lane = scenarios->count++;

	bool spreads =
		finding->fault.cause == CAUSE_STARVATION && !finding_has_blocked_root(finding);
	double late_share = fmin(1, share_of(finding->sum.late_ns, analysis->ledger.ready_ns));

	if (spreads)
		spread_slowest_stage(scenarios, lane, finding);
	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		if (!spreads && analysis->view->activities[i] &&
		    is_part_of(profile, activity, finding))
			scenarios->factors[i].of[lane] = 0;
		else if (activity->state == STATE_READY && activity->object < 0)
			scenarios->factors[i].of[lane] = 1 - late_share;
	}
	return lane;
}

/*
 * An unlock's clock also runs while the thread that it woke has taken its CPU, so the number of
 * wake-ups limits it. One wait can have many.
 */
static double unlock_cpu_ns(const struct analysis *analysis, const struct finding *finding)
{
	const struct object_row *lock = &analysis->objects.rows[finding->fault.object];
	double wakeups = 0;

	if (!lock->exact)
		return 0;
	FOR_EACH (charge, &finding->threads)
		wakeups +=
			(double)analysis->profile->threads.items[charge->thread].voluntary_switches;
	return fmin(lock->unlock_ns, fmax(lock->contended, wakeups) * SLEEP_AND_WAKE_NS);
}

/* With a CPU for each thread, the run is as long as the busiest thread. */
static double unlock_wall_ns(const struct analysis *analysis, const struct finding *finding)
{
	double cpu_ns = finding->hidden_ns;
	double threads = fmax(2, (double)finding->threads.count);
	double all_ns = 0;
	double longest_ns = 0;
	double longest_after_ns = 0;

	FOR_EACH (charge, &finding->threads)
		all_ns += (double)analysis->profile->threads.items[charge->thread].unlock_ns;
	if (threads > analysis->cpus || all_ns == 0)
		return cpu_ns / fmin(analysis->cpus, threads);
	FOR_EACH (charge, &finding->threads) {
		double busy_ns = analysis->weights.thread_state_ns[charge->thread][STATE_BUSY] *
				 analysis->ledger.corrections.threads[charge->thread].busy_scale;
		double unlock_ns =
			(double)analysis->profile->threads.items[charge->thread].unlock_ns;

		longest_ns = fmax(longest_ns, busy_ns);
		longest_after_ns =
			fmax(longest_after_ns, busy_ns - unlock_ns * fmin(1, cpu_ns / all_ns));
	}
	return longest_ns - longest_after_ns;
}

/* The kernel's own work in the system call that waits for I/O. */
static double io_cpu_ns(const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->profile;
	const struct activity *wait = &profile->activities.items[finding->main_activity];
	int32_t call = location_function(profile, activity_leaf(profile, wait));
	double sampled_ns = 0;
	double system_ns = 0;

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		if (activity->state == STATE_BUSY &&
		    location_function(profile, activity_leaf(profile, activity)) == call &&
		    location_function(profile, activity_culprit(profile, activity)) ==
			    finding->function)
			sampled_ns += analysis->weights.activities[i].during.time_ns;
	}
	FOR_EACH (charge, &finding->threads)
		system_ns += (double)profile->threads.items[charge->thread].system_ns;
	return fmin(sampled_ns, system_ns);
}

/* The kernel's work in sleeping and waking on a lock that no wrapper saw. */
static double futex_cpu_ns(const struct analysis *analysis, const struct finding *finding)
{
	double cpu_ns = 0;

	FOR_EACH (charge, &finding->threads) {
		const struct thread *thread = &analysis->profile->threads.items[charge->thread];

		cpu_ns += fmin((double)thread->system_ns,
			       (double)thread->voluntary_switches * SLEEP_AND_WAKE_NS);
	}
	return fmin(cpu_ns, 2 * finding->sum.lost_ns);
}

/* What looks like work, but goes with the waiting. */
static double hidden_cpu_ns(const struct analysis *analysis, const struct finding *finding)
{
	if (finding->fault.cause == CAUSE_IO)
		return io_cpu_ns(analysis, finding);
	if (finding->fault.cause != CAUSE_CONTENTION)
		return 0;
	return finding->fault.object < 0 ? futex_cpu_ns(analysis, finding)
					 : unlock_cpu_ns(analysis, finding);
}

static double hidden_wall_ns(const struct analysis *analysis, const struct finding *finding)
{
	if (finding->fault.cause == CAUSE_CONTENTION && finding->fault.object >= 0)
		return unlock_wall_ns(analysis, finding);
	return finding->hidden_ns / fmin(analysis->cpus, fmax(1, (double)finding->threads.count));
}

/*
 * Busy time that the snapshots missed was taken for some loss. Returns what the losses must be
 * multiplied by, if each has its part of the error.
 */
static double measure_loss_scale(const struct ledger *ledger)
{
	double exposed_ns = 0;

	for (int32_t id = 0; id < (int32_t)ledger->faults.count; id++) {
		const struct fault *fault = intern_key(&ledger->faults, id);
		const struct fault_sum *sum = intern_value(&ledger->faults, id);
		bool unclaimed = cause_turn(fault->cause) == cause_turn(CAUSE_SERIAL);

		exposed_ns += unclaimed ? fmin(sum->wall_ns, sum->lost_ns) : sum->lost_ns;
	}
	double error = share_of(ledger->corrections.missed_busy_ns - ledger->unconfirmed_ns,
				exposed_ns + ledger->lost_ns[CAUSE_IDLE] +
					ledger->lost_ns[CAUSE_UNEXPLAINED]);

	return fmin(LARGEST_LOSS_SCALE, fmax(0, 1 - error));
}

/* No number of threads gets a lock's critical sections done sooner. */
static double tightest_lock_ns(const struct analysis *analysis)
{
	FOR_EACH (ceiling, &analysis->ceilings)
		if (ceiling->object >= 0)
			return ceiling->serial_ns;
	return 0;
}

/* No fix does the work sooner, or wins back what the sampler and the hypervisor took. */
static double shortest_wall_ns(const struct analysis *analysis, const struct finding *finding)
{
	const struct ledger *ledger = &analysis->ledger;
	const struct weights *weights = &analysis->weights;
	size_t allowed = analysis->profile->machine.allowed.count;
	double work_ns = ledger->busy_ns + ledger->hooks_ns + ledger->corrections.missed_busy_ns +
			 ledger->lost_ns[CAUSE_STEAL];
	double full_ns = 0;

	/* With no CPU free, the sampler stops a thread, and the others come to wait for that one.
	 */
	for (size_t threads = allowed; threads < weights->nominal_ns.count; threads++)
		full_ns += weights->nominal_ns.items[threads];
	return work_ns / (finding_is_quota(finding) ? (double)allowed : analysis->cpus) +
	       ledger->load.overhead_ns * share_of(full_ns, weights->wall_ns);
}

/* `replayed_ns` is NAN if there was no replay. */
static double wall_if_fixed_ns(const struct analysis *analysis, const struct finding *finding,
			       double replayed_ns, double loss_scale)
{
	const struct fault_sum *sum = &finding->sum;
	double late_scale = 1 + share_of(sum->late_ns, sum->lost_ns - sum->late_ns);
	double shared_ns = analysis->weights.wall_ns - sum->saved_ns * late_scale * loss_scale;
	double wall_ns = isnan(replayed_ns) ? shared_ns : replayed_ns;

	/* Peers may take their work from a common pool, which the replay cannot know. */
	if (finding_is_among_peers(finding))
		wall_ns = fmin(wall_ns, shared_ns);
	/* Ending a wait saves no more time than it took. */
	if (sum->excess_ns > 0 && finding->fault.cause != CAUSE_STARVATION)
		wall_ns = fmax(wall_ns, analysis->weights.wall_ns - sum->lost_ns);
	/* The replay ends all of a function's sleeps, even those that held nothing up. */
	if (finding->fault.cause == CAUSE_SLEEP)
		wall_ns = fmax(wall_ns,
			       analysis->weights.wall_ns - LARGEST_LOSS_SCALE * sum->lost_ns);
	if (finding->fault.cause == CAUSE_TOO_FEW_THREADS)
		wall_ns = fmax(wall_ns, tightest_lock_ns(analysis));
	wall_ns = fmax(wall_ns, shortest_wall_ns(analysis, finding));
	return fmax(wall_ns / 2, wall_ns - hidden_wall_ns(analysis, finding));
}

double speedup_to(const struct analysis *analysis, double new_wall_ns)
{
	double wall_ns = analysis->weights.wall_ns;

	return wall_ns > 0 ? wall_ns / fmax(new_wall_ns, wall_ns / HIGHEST_SPEEDUP) : 1;
}

void predict_findings(const struct analysis *analysis, finding_list *findings)
{
	struct scenarios scenarios = scenarios_new(analysis->profile);
	int *lanes = xcalloc(findings->count, sizeof(*lanes));
	struct lanes replayed_ns = {0};
	double loss_scale = measure_loss_scale(&analysis->ledger);

	for (size_t i = 0; i < findings->count; i++)
		lanes[i] = add_scenario(&scenarios, analysis, &findings->items[i]);
	if (scenarios.count > 1)
		replayed_ns = replay_wall_ns(analysis, &scenarios);
	replayed_ns.of[0] = NAN;
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];

		finding->hidden_ns = hidden_cpu_ns(analysis, finding);
		finding->speedup = speedup_to(
			analysis,
			wall_if_fixed_ns(analysis, finding, replayed_ns.of[lanes[i]], loss_scale));
	}
	free(lanes);
	scenarios_free(&scenarios);
}
