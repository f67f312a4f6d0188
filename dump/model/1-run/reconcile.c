/* Brings what the snapshots saw into line with the exact totals, and gives each loss its cause. */
#include "dump/analysis/ranking.h"
#include "dump/model/1-run/run.h"
#include "dump/model/1-run/totals.h"

#include <math.h>
#include <stdlib.h>

static bool is_wait(enum cause cause)
{
	return (cause >= CAUSE_CONTENTION && cause <= CAUSE_IDLE) || cause == CAUSE_GRANULARITY ||
	       cause == CAUSE_PAGING;
}

static void scale_entries(struct model_run *run, const struct totals *totals)
{
	FOR_EACH (entry, &run->entries) {
		const struct activity *activity = entry_activity(run, entry);
		double scale = activity_scale(&totals->of_thread[entry->key.thread], activity);
		bool crowds_out = activity->state == STATE_SPINNING &&
				  run->phases.items[entry->key.phase].is_saturated;

		if (activity_runs(activity) || crowds_out)
			entry->cpu_ns = entry->seen_ns;
		entry->cpu_ns *= scale;
		entry->time_ns = entry->seen_ns * scale;
		run->gangs.items[entry_gang(run, entry)].seen_ns += entry->seen_ns;
		if (activity_is_overhead(run->profile, activity))
			run->hooks_ns += entry->seen_ns;
	}
}

/* Moves a share of a loss to another cause. */
static void split_loss(struct model_run *run, size_t index, double share, enum cause cause)
{
	struct loss part = run->losses.items[index];

	part.key.cause = cause;
	part.unused_ns *= share;
	part.wait_ns = part.wait_ns > 0 ? part.wait_ns * share : part.unused_ns;
	run->losses.items[index].unused_ns -= part.unused_ns;
	run->losses.items[index].wait_ns *= 1 - share;
	if (share > 0)
		VECTOR_PUSH(&run->losses, part);
}

/* The sampler tends to run when a thread has blocked, so it sees too much of short waits. */
static void keep_within_exact_waits(struct model_run *run)
{
	struct {
		double exact_ns, seen_ns;
	} *locks = xcalloc(run->profile->objects.count, sizeof(*locks));

	FOR_EACH_EXACT_STAGE (stage, run->view)
		FOR_EACH (site, &stage->sites)
			locks[site->object].exact_ns += (double)site->wait_ns;
	for (int pass = 0; pass < 2; pass++) {
		FOR_EACH (entry, &run->entries) {
			int32_t object = entry_activity(run, entry)->object;

			if (entry->key.lock < 0 || object < 0 || locks[object].exact_ns == 0 ||
			    run->profile->threads.items[entry->key.thread].stuck_ns >= 0)
				continue;
			if (pass == 0)
				locks[object].seen_ns += entry->seen_ns;
			else
				entry->time_ns = fmin(entry->time_ns,
						      entry->seen_ns * locks[object].exact_ns /
							      locks[object].seen_ns);
		}
	}
	for (size_t i = run->losses.count; i-- > 0;) {
		const struct loss_key *key = &run->losses.items[i].key;
		int32_t object = lock_object(run->profile, key->subject);

		if (key->cause == CAUSE_CONTENTION && object >= 0 &&
		    locks[object].seen_ns > locks[object].exact_ns)
			split_loss(run, i, 1 - locks[object].exact_ns / locks[object].seen_ns,
				   CAUSE_UNEXPLAINED);
	}
	free(locks);
}

static enum cause cause_of_vacancy(const struct model_run *run, const struct phase *phase)
{
	double threads = 0;

	if (phase->lead < 0)
		return phase->awaits_outside ? CAUSE_IDLE : CAUSE_UNEXPLAINED;
	FOR_EACH (index, &phase->gangs) {
		int32_t crew = run->gangs.items[*index].crew;
		const struct role_in_run *role = &run->roles.of_crew[crew];

		if (*index == phase->lead || (role->is_major && !role->follows))
			threads += run->staffs[crew].width;
	}
	return threads > 1 ? CAUSE_TOO_FEW_THREADS : CAUSE_SERIAL;
}

/* CPUs that no thread claimed were left by the lead's threads that ended early, or never had one.
 */
static void explain_vacancies(struct model_run *run)
{
	double *vacant_ns = xcalloc(run->phases.count, sizeof(*vacant_ns));

	FOR_EACH (loss, &run->losses)
		vacant_ns[loss->key.phase] += loss->key.cause == NO_CAUSE ? loss->unused_ns : 0;
	for (size_t i = run->losses.count; i-- > 0;) {
		struct loss_key *key = &run->losses.items[i].key;
		const struct phase *phase = &run->phases.items[key->phase];

		if (key->cause != NO_CAUSE)
			continue;
		key->cause = cause_of_vacancy(run, phase);
		if (phase->lead < 0)
			continue;
		const struct gang *lead = &run->gangs.items[phase->lead];
		double absent_ns = run->staffs[lead->crew].width * phase->wall_ns - lead->seen_ns;

		if (absent_ns > 1)
			split_loss(run, i, fmin(1, share_of(absent_ns, vacant_ns[key->phase])),
				   CAUSE_IMBALANCE);
	}
	free(vacant_ns);
}

/* Slack has the cause of whatever keeps the awaited thread from its work. */
static void follow_roots(struct model_run *run)
{
	FOR_EACH (loss, &run->losses) {
		if (loss->key.root < 0 ||
		    (loss->key.cause != CAUSE_IMBALANCE && loss->key.cause != CAUSE_STARVATION))
			continue;
		const struct entry_key *root = &run->entries.items[loss->key.root].key;

		if (root->cause == NO_CAUSE || root->cause == loss->key.cause)
			continue;
		loss->key.cause = root->cause;
		if (root->stance == STANCE_LOCKED_OUT)
			*loss = (struct loss){
				{loss->key.phase, root->cause, root->lock, ROOT_UNKNOWN},
				.unused_ns = loss->unused_ns};
	}
}

/* A quota is a budget, so a burst beyond it leaves less to lose at other times. */
static void keep_within_quota(struct model_run *run)
{
	double room_ns = fmax(0, run->cpus * run->survey.wall_ns - run->busy_ns);
	double unused_ns[CAUSE_COUNT] = {0};
	double kept[CAUSE_COUNT];

	FOR_EACH (loss, &run->losses)
		unused_ns[loss->key.cause] += loss->unused_ns;
	/* Threads that the quota stopped have had their share already. */
	for (int cause = CAUSE_COUNT; cause-- > 0;) {
		kept[cause] = fmin(1, share_of(room_ns, unused_ns[cause]));
		room_ns = fmax(0, room_ns - unused_ns[cause]);
	}
	FOR_EACH (loss, &run->losses)
		loss->unused_ns *= kept[loss->key.cause];
}

/* What time without a CPU consists of, as shares of what was seen. */
struct stall_shares {
	double unconfirmed, overhead, steal;
	double late; /* woken threads that were slow to get a CPU */
	bool has_other_load;
};

static struct stall_shares explain_stalls(const struct model_run *run, const struct totals *totals)
{
	const struct load *load = &run->load;
	double seen_ns = 0;
	double left_ns = 0;

	FOR_EACH (entry, &run->entries) {
		if (entry->key.stance != STANCE_STALLED || entry->key.cause != CAUSE_NO_CPU)
			continue;
		left_ns += entry->cpu_ns;
		seen_ns += entry->time_ns > 0 ? entry->cpu_ns * entry->seen_ns / entry->time_ns
					      : entry->seen_ns;
	}
	double unconfirmed_ns = fmax(0, seen_ns - left_ns);
	double excused = fmin(1, share_of(left_ns, load->overhead_ns + load->steal_ns));
	double other_ns = is_notable_load(run->profile, load->other_ns, run->survey.wall_ns)
				  ? load->other_ns
				  : 0;

	other_ns += load->parts_throttled_ns;
	left_ns -= excused * (load->overhead_ns + load->steal_ns) + other_ns;
	return (struct stall_shares){
		share_of(unconfirmed_ns, seen_ns),
		share_of(excused * load->overhead_ns, seen_ns),
		share_of(excused * load->steal_ns, seen_ns),
		share_of(fmin(fmax(0, left_ns), totals->wakeups * LONGEST_WAKEUP_NS), seen_ns),
		other_ns > SIZEABLE * seen_ns,
	};
}

static void split_stalled_losses(struct model_run *run, const struct stall_shares *shares)
{
	double stalled_ns = 0;
	double waits_ns = 0;

	FOR_EACH (loss, &run->losses) {
		bool stalled = loss->key.cause == CAUSE_NO_CPU && loss->key.root >= 0 &&
			       run->entries.items[loss->key.root].key.stance == STANCE_STALLED;

		waits_ns += is_wait(loss->key.cause) ? loss->unused_ns : 0;
		if (!stalled)
			continue;
		stalled_ns += loss->unused_ns;
		loss->unused_ns *= fmax(0, 1 - shares->unconfirmed - shares->overhead -
						   shares->steal - shares->late);
	}
	double late_ns = fmin(shares->late * stalled_ns, LARGEST_SCALE * waits_ns);
	const struct {
		enum cause cause;
		double time_ns;
	} parts[] = {
		{CAUSE_OVERHEAD, shares->overhead * stalled_ns},
		{CAUSE_STEAL, shares->steal * stalled_ns},
		{CAUSE_UNEXPLAINED, (shares->unconfirmed + shares->late) * stalled_ns - late_ns},
	};

	FOR_EACH (loss, &run->losses)
		loss->unused_ns *= is_wait(loss->key.cause) ? 1 + share_of(late_ns, waits_ns) : 1;
	for (size_t i = 0; stalled_ns > 0 && i < ARRAY_LENGTH(parts); i++)
		VECTOR_PUSH(&run->losses, {{0, parts[i].cause, PROFILE_NONE, ROOT_UNKNOWN},
					   .unused_ns = fmax(0, parts[i].time_ns)});
	run->unconfirmed_ns = shares->unconfirmed * stalled_ns;
}

static bool is_engaged_wait(const struct entry *entry)
{
	return is_engaged(entry->key.stance) && is_wait(entry->key.cause);
}

/* A thread's time in waits: of any kind, for locks, and on its way back from one for others. */
struct waiting {
	double any_ns, locked_out_ns, waking_ns;
	double wasted_ns; /* CPU time in the kernel or in lock calls that is known for waste already
			   */
};

/*
 * The CPU time that goes with a wait although it looks like work: the system call that does the
 * I/O, the sleep on a lock that no wrapper sees, or the call that wakes another thread.
 */
static double cost_of_wait_ns(const struct model_run *run, const struct totals *totals,
			      const struct entry *entry, const struct waiting *waiting)
{
	const struct thread *thread = &run->profile->threads.items[entry->key.thread];
	double sleeps = (double)thread->voluntary_switches;
	double system_ns = fmax(0, (double)thread->system_ns - waiting->wasted_ns);
	double switching_ns = fmin(system_ns, sleeps * LOCK_SLEEP_CPU_NS);

	/* The calls that go with these are known for waste already. */
	if (!totals->known || !is_engaged_wait(entry) || entry->key.cause > CAUSE_IDLE)
		return 0;
	if (entry->key.cause == CAUSE_IO)
		return share_of(entry->seen_ns, waiting->any_ns) *
		       fmin(system_ns, sleeps * IO_SLEEP_CPU_NS);
	if (entry_activity(run, entry)->object < 0)
		return share_of(entry->seen_ns, waiting->any_ns) * switching_ns;
	/* At a barrier, the call that wakes the others is itself a wait. */
	if (entry->key.stance == STANCE_WAKING)
		return (object_family(run->profile, entry_activity(run, entry)->object) ==
			FAMILY_SIGNAL) *
		       share_of(entry->seen_ns, waiting->waking_ns + waiting->locked_out_ns) *
		       switching_ns;
	/* An unlock's clock also runs while the thread that it woke has taken its CPU. */
	return (entry->key.stance == STANCE_LOCKED_OUT) *
	       share_of(entry->seen_ns, waiting->locked_out_ns) *
	       fmax(0, (double)thread->unlock_ns *
				       fmin(1, share_of(totals->wakeups * LOCK_SLEEP_CPU_NS,
							totals->unlock_ns)) -
			       waiting->wasted_ns);
}

static double *measure_costs(const struct model_run *run, const struct totals *totals)
{
	double *costs_ns = xcalloc(run->entries.count, sizeof(*costs_ns));
	struct waiting *threads = xcalloc(run->profile->threads.count, sizeof(*threads));

	FOR_EACH (entry, &run->entries) {
		struct waiting *waiting = &threads[entry->key.thread];
		const struct waste *waste = entry_waste(run, entry);

		waiting->wasted_ns += waste && !waste_is_sharing(waste) ? entry->seen_ns : 0;
		waiting->any_ns += entry_is_work(run, entry) ? 0 : entry->seen_ns;
		waiting->locked_out_ns +=
			entry->key.stance == STANCE_LOCKED_OUT ? entry->seen_ns : 0;
		waiting->waking_ns += entry->key.stance == STANCE_WAKING ? entry->seen_ns : 0;
	}
	FOR_EACH (entry, &run->entries)
		costs_ns[entry - run->entries.items] =
			cost_of_wait_ns(run, totals, entry, &threads[entry->key.thread]);
	free(threads);
	return costs_ns;
}

/* In each lane, moves the cost of waiting and the time of waking late to the waits. */
static void charge_waits(struct model_run *run, const struct totals *totals, double late_share)
{
	double *costs_ns = measure_costs(run, totals);
	struct {
		double work_ns, cost_ns, late_ns, wait_ns;
	} *lanes = xcalloc(run->lanes.count, sizeof(*lanes));

	FOR_EACH (entry, &run->entries) {
		lanes[entry->lane].cost_ns += costs_ns[entry - run->entries.items];
		if (entry->key.stance == STANCE_WORKING)
			lanes[entry->lane].work_ns += entry->time_ns;
		else if (entry->key.stance == STANCE_STALLED && entry->key.cause == CAUSE_NO_CPU)
			lanes[entry->lane].late_ns += late_share * entry->time_ns;
		else if (is_engaged_wait(entry))
			lanes[entry->lane].wait_ns += entry->time_ns;
	}
	FOR_EACH (entry, &run->entries) {
		__typeof__(lanes) lane = &lanes[entry->lane];
		double cost_ns = fmin(lane->cost_ns, NEARLY_ALL * lane->work_ns);
		double late = fmin(LARGEST_SCALE, share_of(lane->late_ns, lane->wait_ns));
		double kept = 1;

		if (entry->key.stance == STANCE_WORKING) {
			kept = 1 - share_of(cost_ns, lane->work_ns);
		} else if (entry->key.stance == STANCE_STALLED &&
			   entry->key.cause == CAUSE_NO_CPU) {
			kept = 1 - late_share * share_of(late * lane->wait_ns, lane->late_ns);
		} else if (is_engaged_wait(entry)) {
			cost_ns *= share_of(costs_ns[entry - run->entries.items], lane->cost_ns);
			entry->time_ns += late * entry->time_ns + cost_ns;
			entry->cpu_ns += cost_ns;
		}
		entry->time_ns *= kept;
		entry->cpu_ns *= kept;
	}
	free(lanes);
	free(costs_ns);
}

/* Missed CPU time, and the kernel's for its I/O and processes, are the program's and not other
 * load. */
static void discount_own_load(struct model_run *run, const struct totals *totals)
{
	double waits_ns = 0;
	double io_ns = 0;

	FOR_EACH (loss, &run->losses) {
		waits_ns += is_wait(loss->key.cause) ? loss->unused_ns : 0;
		io_ns += loss->key.cause == CAUSE_IO ? loss->unused_ns : 0;
	}
	double service_ns =
		fmin(io_ns, totals->wakeups * share_of(io_ns, waits_ns) * IO_SERVICE_NS);

	FOR_EACH (process, &run->profile->processes)
		service_ns +=
			totals->missed_cpu_ns > 0 ? (double)process->count * PROCESS_SERVICE_NS : 0;
	run->load.other_ns = fmax(0, run->load.other_ns - totals->missed_cpu_ns - service_ns);
}

/* Where threads were crowded out, CPU time that nobody was seen to use went on switching them. */
static void charge_crowding(struct model_run *run)
{
	struct {
		double used_ns, crowded_ns;
	} *phases = xcalloc(run->phases.count, sizeof(*phases));

	FOR_EACH (entry, &run->entries) {
		phases[entry->key.phase].used_ns += entry->cpu_ns;
		if (entry->key.stance == STANCE_CROWDED)
			phases[entry->key.phase].crowded_ns += entry->seen_ns;
	}
	FOR_EACH (entry, &run->entries) {
		int32_t phase = entry->key.phase;
		double unseen_ns =
			run->cpus * run->phases.items[phase].wall_ns - phases[phase].used_ns;

		if (entry->key.stance == STANCE_CROWDED &&
		    entry->key.cause == CAUSE_OVERSUBSCRIPTION)
			entry->cpu_ns +=
				entry->seen_ns * fmax(0, unseen_ns) / phases[phase].crowded_ns;
	}
	free(phases);
}

void run_reconcile(struct model_run *run)
{
	struct totals totals = totals_compare(&run->survey);

	scale_entries(run, &totals);
	keep_within_exact_waits(run);
	explain_vacancies(run);
	follow_roots(run);
	if (run->profile->machine.quota_ns > 0)
		keep_within_quota(run);
	discount_own_load(run, &totals);
	struct stall_shares shares = explain_stalls(run, &totals);
	double real = 1 - shares.unconfirmed;

	split_stalled_losses(run, &shares);
	charge_waits(run, &totals, fmin(1, share_of(shares.late, real)));
	charge_crowding(run);
	/* Other processes spoil the measurement, and are nothing to fix in the program. */
	if (!shares.has_other_load)
		run->denied_share =
			fmax(0, share_of(real - shares.late - shares.overhead - shares.steal,
					 real - shares.late));
	run->taken_share = (1 - run->denied_share) * fmax(0, 1 - share_of(shares.late, real));
	free(totals.of_thread);
}
