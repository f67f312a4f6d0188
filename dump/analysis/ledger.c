#include "dump/analysis/ledger.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Other load below this share of the CPUs, plus a tick of /proc/stat on each, may be an error. */
#define NOTABLE_LOAD_SHARE 0.04
#define STAT_TICK_NS 10e6

/* A woken thread may be queued behind another for about this long before an idle CPU takes it. */
#define LONGEST_WAKEUP_NS 2e6

/* The most CPU time that the kernel spends outside a thread on one request to a device. */
#define IO_SERVICE_NS 50e3

/* Waits that are small beside the ready time are not its cause. */
#define MOST_LATE_GROWTH 4

/* Snapshots that are balanced together: a quota is a budget for each period. */
struct period {
	double wall_ns, busy_ns, lost_ns[CAUSE_COUNT];
	double debt_ns; /* used beyond the budget earlier: the kernel's periods begin elsewhere */
};

struct accountant {
	struct ledger *ledger;
	struct claimer claimer;
	double cpus, usable_cpus;
	bool *overhead; /* for each activity */
	struct period period;
	index_list open_faults;         /* those with claimants in this snapshot */
	double claimed_ns[CAUSE_COUNT]; /* before the quota */
	double ready_ns, stall_ns;
};

static void close_period(struct accountant *accountant)
{
	struct ledger *ledger = accountant->ledger;
	struct period *period = &accountant->period;
	double room_ns = INFINITY;

	if (accountant->usable_cpus < accountant->cpus)
		room_ns = accountant->usable_cpus * period->wall_ns - period->busy_ns -
			  period->debt_ns;
	double debt_ns = fmax(0, -room_ns);

	ledger->busy_ns += period->busy_ns;
	ledger->capacity_ns += period->busy_ns;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		double lost_ns = fmin(period->lost_ns[cause], fmax(0, room_ns));

		accountant->claimed_ns[cause] += period->lost_ns[cause];
		ledger->lost_ns[cause] += lost_ns;
		ledger->capacity_ns += lost_ns;
		room_ns -= lost_ns;
	}
	*period = (struct period){.debt_ns = debt_ns};
}

static void add_evidence(struct intern *table, int32_t fault, int32_t root, double lost_ns)
{
	struct evidence_key key = {fault, root};

	*(double *)intern_entry(table, &key, sizeof(key)) += lost_ns;
}

/* `granted` is the share of the claim that there were CPUs for. */
static void book(struct accountant *accountant, const struct claim *claim, double granted)
{
	struct ledger *ledger = accountant->ledger;
	double lost_ns = claim->threads * granted * accountant->claimer.cursor.duration_ns;

	accountant->period.lost_ns[claim->fault.cause] += lost_ns;
	if (!claim->reportable || claim->fault.cause == CAUSE_IDLE || lost_ns <= 0)
		return;
	int32_t id = intern_add(&ledger->faults, &claim->fault, sizeof(claim->fault), NULL);
	struct fault_sum *sum = intern_value(&ledger->faults, id);

	if (sum->claimants == 0)
		VECTOR_PUSH(&accountant->open_faults, id);
	sum->claimants += claim->threads;
	sum->lost_ns += lost_ns;
	sum->peer_ns += claim->among_peers ? lost_ns : 0;
	sum->chained_ns += claim->chained ? lost_ns : 0;
	add_evidence(&ledger->by_activity, id, claim->root_activity, lost_ns);
	add_evidence(&ledger->by_thread, id, claim->root_thread, lost_ns);
}

/* Returns the CPUs that nobody claims. */
static double book_claims(struct accountant *accountant, double free_cpus)
{
	double wanted[TURN_COUNT] = {0};
	double granted[TURN_COUNT];

	FOR_EACH (claim, &accountant->claimer.claims)
		wanted[cause_turn(claim->fault.cause)] += claim->threads;
	for (int turn = 0; turn < TURN_COUNT; turn++) {
		granted[turn] = fmin(1, share_of(free_cpus, wanted[turn]));
		free_cpus = fmax(0, free_cpus - wanted[turn]);
	}
	FOR_EACH (claim, &accountant->claimer.claims)
		book(accountant, claim, granted[cause_turn(claim->fault.cause)]);
	accountant->ready_ns +=
		accountant->claimer.ready * granted[0] * accountant->claimer.cursor.duration_ns;
	return free_cpus;
}

/* More threads gain nothing while those there are wait for each other, or for requests. */
static bool threads_are_held_back(const struct claimer *claimer)
{
	FOR_EACH (claim, &claimer->claims)
		if (claim->fault.cause != CAUSE_IO && claim->fault.cause != CAUSE_SLEEP)
			return true;
	return false;
}

static bool anyone_awaits_work(const struct cursor *cursor)
{
	FOR_EACH (sample, &cursor->samples) {
		int32_t object = cursor_activity(cursor, sample)->object;

		if (object >= 0 && object_family(cursor->view->profile, object) == FAMILY_SIGNAL)
			return true;
	}
	return false;
}

static void book_unclaimed(struct accountant *accountant, double cpus)
{
	const struct claimer *claimer = &accountant->claimer;
	const struct cursor *cursor = &claimer->cursor;
	int32_t busy = cursor->counts[STATE_BUSY];
	struct claim claim = {.fault = {CAUSE_TOO_FEW_THREADS, PROFILE_NONE, PROFILE_NONE},
			      .threads = cpus};

	if (busy == 1)
		claim.fault.cause = CAUSE_SERIAL;
	if (claimer->only_requests)
		claim.fault.cause = CAUSE_IDLE;
	else if (busy == 0 && claimer->claims.count == 0)
		claim.fault.cause = anyone_awaits_work(cursor) ? CAUSE_IDLE : CAUSE_UNEXPLAINED;
	if (busy == 0 || threads_are_held_back(claimer)) {
		book(accountant, &claim, 1);
		return;
	}
	if (busy == 1)
		accountant->ledger->serial_wall_ns += cursor->duration_ns;
	claim.threads /= busy;
	FOR_EACH (sample, &cursor->samples) {
		if (cursor_activity(cursor, sample)->state != STATE_BUSY)
			continue;
		claim.root_thread = sample->thread;
		claim.root_activity = sample->activity;
		claim.reportable = view_selects(cursor->view, sample) &&
				   !accountant->overhead[sample->activity];
		claim.fault.detail = busy == 1 ? sample->activity : PROFILE_NONE;
		book(accountant, &claim, 1);
	}
}

/* Were its claimants to run, the snapshot's progress would be made by that many more threads. */
static void close_faults(struct accountant *accountant)
{
	const struct cursor *cursor = &accountant->claimer.cursor;
	double progressing = accountant->claimer.progressing;

	FOR_EACH (id, &accountant->open_faults) {
		const struct fault *fault = intern_key(&accountant->ledger->faults, *id);
		struct fault_sum *sum = intern_value(&accountant->ledger->faults, *id);
		bool quota = fault->cause == CAUSE_NO_CPU && fault->detail == DETAIL_QUOTA;
		double cpus = quota ? accountant->cpus : accountant->usable_cpus;
		double left = fmax(progressing / (progressing + sum->claimants),
				   cursor->counts[STATE_BUSY] / cpus);

		if (sum->wall_ns == 0)
			sum->first_ns = cursor->start_ns;
		sum->last_ns = cursor->end_ns;
		sum->wall_ns += cursor->duration_ns;
		sum->saved_ns += cursor->duration_ns * fmax(0, 1 - left);
		sum->claimants = 0;
	}
	accountant->open_faults.count = 0;
}

static void account_snapshot(struct accountant *accountant)
{
	const struct claimer *claimer = &accountant->claimer;
	const struct cursor *cursor = &claimer->cursor;
	struct ledger *ledger = accountant->ledger;
	int32_t busy = cursor->counts[STATE_BUSY];
	double unclaimed = book_claims(accountant, fmax(0, accountant->cpus - busy));
	bool stalled = claimer->scheduler.throttled && busy == 0 && cursor->counts[STATE_READY] > 0;

	if (unclaimed > 1e-9)
		book_unclaimed(accountant, unclaimed);
	close_faults(accountant);
	FOR_EACH (sample, &cursor->samples)
		if (accountant->overhead[sample->activity])
			ledger->hooks_ns += cursor->duration_ns;
	if (claimer->only_requests)
		ledger->requests_ns += cursor->duration_ns;
	accountant->stall_ns = stalled ? accountant->stall_ns + cursor->duration_ns : 0;
	ledger->longest_stall_ns = fmax(ledger->longest_stall_ns, accountant->stall_ns);
	accountant->period.wall_ns += cursor->duration_ns;
	accountant->period.busy_ns += cursor->duration_ns * busy;
	if (accountant->period.wall_ns >= (double)cursor->view->profile->machine.period_ns)
		close_period(accountant);
}

/*
 * A thread looks ready while the sampler or the hypervisor has its CPU. Moves that share of
 * `no_cpu`, with the waits behind such threads, and returns it.
 */
static double excuse_ready_time(struct accountant *accountant)
{
	struct ledger *ledger = accountant->ledger;
	double taken_ns = ledger->load.overhead_ns + ledger->load.steal_ns;
	double excused = fmin(1, share_of(taken_ns, accountant->ready_ns));
	double moved_ns = ledger->lost_ns[CAUSE_NO_CPU] * excused;

	ledger->lost_ns[CAUSE_NO_CPU] -= moved_ns;
	ledger->lost_ns[CAUSE_OVERHEAD] += moved_ns * share_of(ledger->load.overhead_ns, taken_ns);
	ledger->lost_ns[CAUSE_STEAL] += moved_ns * share_of(ledger->load.steal_ns, taken_ns);
	return excused;
}

static bool is_wait(enum cause cause)
{
	return cause >= CAUSE_CONTENTION && cause <= CAUSE_IDLE;
}

static double waits_lost_ns(const struct ledger *ledger)
{
	double waits_ns = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		waits_ns += is_wait(cause) ? ledger->lost_ns[cause] : 0;
	return waits_ns;
}

/* Interrupts and kernel threads that serve the program's own I/O are not other load. */
static void discount_own_io(struct ledger *ledger)
{
	double requests = ledger->corrections.wakeups *
			  share_of(ledger->lost_ns[CAUSE_IO], waits_lost_ns(ledger));

	ledger->load.other_ns = fmax(0, ledger->load.other_ns - fmin(requests * IO_SERVICE_NS,
								     ledger->lost_ns[CAUSE_IO]));
}

/* Shares time out among the waits, by their size. Returns how much. */
static double charge_to_waits(struct ledger *ledger, double late_ns)
{
	double waits_ns = waits_lost_ns(ledger);
	double growth = fmin(MOST_LATE_GROWTH, share_of(late_ns, waits_ns));

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		ledger->lost_ns[cause] *= is_wait(cause) ? 1 + growth : 1;
	for (int32_t id = 0; id < (int32_t)ledger->faults.count; id++) {
		struct fault_sum *sum = intern_value(&ledger->faults, id);

		if (!is_wait(((const struct fault *)intern_key(&ledger->faults, id))->cause))
			continue;
		sum->late_ns = sum->lost_ns * growth;
		sum->lost_ns *= 1 + growth;
		sum->peer_ns *= 1 + growth;
	}
	return waits_ns * growth;
}

/*
 * Ready time that no other load explains is either an error of the snapshots, or the time that
 * woken threads took to get a CPU, which would go with their waits. Neither is a finding of its
 * own.
 */
static void explain_ready_time(struct accountant *accountant)
{
	struct ledger *ledger = accountant->ledger;
	double ready_ns = ledger->lost_ns[CAUSE_NO_CPU];
	double noise_ns =
		NOTABLE_LOAD_SHARE * ledger->capacity_ns + STAT_TICK_NS * sqrt(accountant->cpus);

	if (ready_ns <= 0 || ledger->load.throttled_periods > 0)
		return;
	ledger->unconfirmed_ns = fmin(ready_ns, fmax(0, ledger->corrections.missed_cpu_ns));
	double left_ns = ready_ns - ledger->unconfirmed_ns;
	double crowded_ns = ledger->load.other_ns > noise_ns ? ledger->load.other_ns : 0;
	double late_ns =
		charge_to_waits(ledger, fmin(fmax(0, left_ns - crowded_ns),
					     ledger->corrections.wakeups * LONGEST_WAKEUP_NS));
	struct fault fault = {CAUSE_NO_CPU, PROFILE_NONE, PROFILE_NONE};
	int32_t id = intern_find(&ledger->faults, &fault, sizeof(fault));

	ledger->lost_ns[CAUSE_NO_CPU] = fmax(0, ready_ns - late_ns);
	if (id < 0)
		return;
	struct fault_sum *sum = intern_value(&ledger->faults, id);

	sum->lost_ns *= fmax(0, left_ns - late_ns) / ready_ns;
	sum->saved_ns *= fmax(0, left_ns - late_ns) / ready_ns;
}

/* Brings the faults into line with the ledger. The quota's own stays what it kept from them. */
static void settle(struct accountant *accountant)
{
	struct ledger *ledger = accountant->ledger;

	ledger->ready_ns = ledger->lost_ns[CAUSE_NO_CPU];
	double excused = excuse_ready_time(accountant);

	for (int32_t id = 0; id < (int32_t)ledger->faults.count; id++) {
		const struct fault *fault = intern_key(&ledger->faults, id);
		struct fault_sum *sum = intern_value(&ledger->faults, id);
		double kept = share_of(ledger->lost_ns[fault->cause],
				       accountant->claimed_ns[fault->cause]);

		if (fault->cause == CAUSE_NO_CPU) {
			sum->saved_ns *= 1 - excused;
			kept = fault->detail == DETAIL_QUOTA ? 1 - excused : kept;
		}
		sum->lost_ns *= kept;
		sum->peer_ns *= kept;
	}
	discount_own_io(ledger);
	explain_ready_time(accountant);
	ledger->hooks_ns = fmin(ledger->hooks_ns, ledger->busy_ns);
	ledger->busy_ns -= ledger->hooks_ns;
	ledger->lost_ns[CAUSE_OVERHEAD] += ledger->hooks_ns;
}

/* An object cannot have lost more CPU time than was waited for it, or behind its waiters. */
static void bound_by_exact_waits(struct ledger *ledger, const struct view *view)
{
	double *waited_ns = xcalloc(view->profile->objects.count, sizeof(*waited_ns));

	FOR_EACH_EXACT_STAGE (stage, view)
		FOR_EACH (site, &stage->sites)
			waited_ns[site->object] += (double)site->wait_ns;
	for (int32_t id = 0; id < (int32_t)ledger->faults.count; id++) {
		const struct fault *fault = intern_key(&ledger->faults, id);
		struct fault_sum *sum = intern_value(&ledger->faults, id);

		if (fault->object < 0 || waited_ns[fault->object] == 0)
			continue;
		sum->excess_ns = fmax(0, sum->lost_ns - waited_ns[fault->object] - sum->chained_ns);
		double kept = 1 - share_of(sum->excess_ns, sum->lost_ns);

		sum->lost_ns *= kept;
		sum->peer_ns *= kept;
		sum->late_ns *= kept;
		ledger->lost_ns[fault->cause] -= sum->excess_ns;
		ledger->lost_ns[CAUSE_UNEXPLAINED] += sum->excess_ns;
	}
	free(waited_ns);
}

void ledger_draw_up(struct ledger *ledger, const struct view *view, const struct weights *weights)
{
	const struct profile *profile = view->profile;
	struct accountant accountant = {
		.ledger = ledger,
		.cpus = (double)profile->machine.allowed.count,
		.usable_cpus = usable_cpus(profile),
		.overhead = xcalloc(profile->activities.count, sizeof(bool)),
	};

	*ledger = (struct ledger){
		.faults = INTERN_WITH(struct fault_sum),
		.by_activity = INTERN_WITH(double),
		.by_thread = INTERN_WITH(double),
	};
	for (size_t i = 0; i < profile->activities.count; i++)
		accountant.overhead[i] =
			activity_is_overhead(profile, &profile->activities.items[i]);
	load_measure(&ledger->load, view);
	corrections_measure(&ledger->corrections, view, weights);
	ledger->load.other_ns = fmax(0, ledger->load.other_ns - ledger->corrections.missed_cpu_ns);
	claimer_open(&accountant.claimer, view, weights, &ledger->corrections, &ledger->load);
	while (claimer_next(&accountant.claimer))
		account_snapshot(&accountant);
	close_period(&accountant);
	settle(&accountant);
	bound_by_exact_waits(ledger, view);
	claimer_close(&accountant.claimer);
	free(accountant.open_faults.items);
	free(accountant.overhead);
}

void ledger_free(struct ledger *ledger)
{
	load_free(&ledger->load);
	corrections_free(&ledger->corrections);
	intern_clear(&ledger->faults);
	intern_clear(&ledger->by_activity);
	intern_clear(&ledger->by_thread);
}
