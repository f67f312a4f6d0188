#include "dedicated/sample/calibrate.h"

#include "dedicated/sample/recording.h"
#include "lib/contract/session.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* The run time of a running thread lags by up to a tick of the kernel. */
#define TICK_NS (4.0 * NS_PER_MS)
#define LONGEST_TICK_NS (11.0 * NS_PER_MS)
/* Of /proc/PID/stat, which rounds user and system time down to it. */
#define STAT_TICK_NS (10.0 * NS_PER_MS)
#define SURE_CHANCE 0.9F
/* Far shorter than a turn on a CPU, so work that began within it has seldom been preempted. */
#define FRESH_NS (200 * NS_PER_US)
#define OVERTAKEN_CHANCE 0.05F
#define MAX_CARRIED_NS (200.0 * NS_PER_MS)

/* For the snapshot in hand; all zero between snapshots. */
struct cpu_contest {
	double firm_claims; /* weighted by their chances */
	struct sample *winner;
	uint64_t fresh_work_ns; /* when a thread lately began to work there, or 0 */
	bool is_taken;
};

static struct cpu_contest contests[MAX_CPUS];

/* Threads whose CPUs are unknown compete for all of them. */
static struct {
	double firm_claims;
	double cpus;
	size_t first; /* the sample after the last winner, which is served first */
} unplaced;

static double clamp(double value, double low, double high)
{
	return value < low ? low : value > high ? high : value;
}

static struct cpu_contest *contest_of(const struct sample *sample)
{
	return sample->cpu < 0 ? NULL : &contests[sample->cpu];
}

static void open_contests(const struct sample *samples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cpu_contest *contest = contest_of(&samples[i]);

		if (samples[i].claim == CLAIM_FIRM)
			*(contest ? &contest->firm_claims : &unplaced.firm_claims) +=
				samples[i].chance;
	}
}

static void close_contests(const struct sample *samples, size_t count)
{
	unplaced.firm_claims = 0;
	for (size_t i = 0; i < count; i++) {
		if (contest_of(&samples[i]))
			*contest_of(&samples[i]) = (struct cpu_contest){0};
	}
}

/* The part of the CPU that the sample can claim: lesser claims get only a CPU that is spare. */
static double share_of(const struct sample *sample)
{
	const struct cpu_contest *contest = contest_of(sample);
	double firm_claims = contest ? contest->firm_claims : unplaced.firm_claims / unplaced.cpus;

	if (sample->claim == CLAIM_FIRM)
		return sample->chance / fmax(1, firm_claims);
	return sample->chance * fmax(0, 1 - firm_claims);
}

/*
 * The kernel adds up a spell in the run queue when it ends, which was at some time between two
 * readings. If the spell was under way at the first, it goes back to the run time's last change.
 */
static void weigh_chances(struct sample *samples, int32_t last)
{
	const struct task *task = samples[last].task;
	struct task_schedstat later = task->counted;
	uint64_t later_ns = now_ns();
	uint64_t unchanged_until_ns = later_ns;
	uint64_t earliest_start_ns = 0;
	uint64_t woken_ns = UINT64_MAX;
	double queued_chance = 0;

	for (int32_t i = last; i >= 0; i = samples[i].previous) {
		struct sample *sample = &samples[i];
		const struct task_schedstat *seen = &sample->schedstat;

		sample->chance = 1;
		if (sample->is_unasked)
			continue;

		if (later.run_ns != seen->run_ns || sample->claim == CLAIM_ASLEEP) {
			unchanged_until_ns = sample->asked_ns;
			queued_chance = 0;
		}
		if (later.queued_ns > seen->queued_ns && seen->slices) {
			uint64_t spell_ns = later.queued_ns - seen->queued_ns;

			queued_chance = fmin(
				1, (double)spell_ns / ((double)(later_ns - sample->asked_ns) + 1));
			earliest_start_ns = sample->asked_ns - spell_ns;
		}
		/* On average a spell ends halfway between the readings. */
		if (later.slices != seen->slices)
			woken_ns = (sample->asked_ns + later_ns) / 2 -
				   (later.queued_ns - MIN(seen->queued_ns, later.queued_ns));
		/* It had been woken, but had yet to run. */
		if (sample->is_assumed_asleep && sample->asked_ns > woken_ns)
			sample->claim = CLAIM_WEAK;
		/*
		 * A spell that has yet to end shows as run time that stands still for over a tick.
		 * So would a thread that is measured only by its exit record.
		 */
		if (task->account.is_measured && task->schedstat_fd >= 0 &&
		    (double)(unchanged_until_ns - sample->asked_ns) > LONGEST_TICK_NS)
			sample->chance = 0;
		else if (sample->claim == CLAIM_ASLEEP || sample->asked_ns < earliest_start_ns)
			sample->chance = 1;
		else
			sample->chance = (float)(1 - queued_chance);
		later = *seen;
		later_ns = sample->asked_ns;
	}
}

/* Of threads that take brief turns, one that has just begun work runs, and not an earlier waiter.
 */
static void favour_fresh_work(struct sample *samples, size_t count, uint64_t time_ns)
{
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		struct cpu_contest *contest = contest_of(sample);

		if (!contest || sample->claim != CLAIM_FIRM ||
		    sample->activity.reason != REASON_NONE || sample->since_ns + FRESH_NS < time_ns)
			continue;
		contest->fresh_work_ns = MAX(contest->fresh_work_ns, sample->since_ns);
		sample->chance = 1;
	}
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		if (contest_of(sample) && sample->activity.reason == REASON_OBJECT &&
		    sample->since_ns < contest_of(sample)->fresh_work_ns)
			sample->chance = fminf(sample->chance, OVERTAKEN_CHANCE);
	}
	close_contests(samples, count);
}

static void add_claims(struct sample *samples, size_t count, double duration_ns)
{
	open_contests(samples, count);
	for (size_t i = 0; i < count; i++) {
		struct cpu_account *account = &samples[i].task->account;
		double share = share_of(&samples[i]);

		account->claimed_ns[samples[i].claim] += share * duration_ns;
		account->samples[samples[i].claim]++;
		if (samples[i].claim == CLAIM_FIRM)
			account->outvoted_ns += (1 - share) * duration_ns;
	}
	close_contests(samples, count);
}

static double ratio(double part_ns, double whole_ns)
{
	return whole_ns > 0 ? part_ns / whole_ns : 0;
}

/* Twice the standard error of the run time that samples show for a thread that often sleeps. */
static double sampling_noise_ns(const struct cpu_account *account, double mean_duration_ns)
{
	double firm = account->samples[CLAIM_FIRM];
	double others = account->samples[CLAIM_WEAK] + account->samples[CLAIM_ASLEEP];

	return 2 * mean_duration_ns * sqrt(firm * others / (firm + others));
}

static void set_rates(struct cpu_account *account, double mean_duration_ns)
{
	const double *claimed_ns = account->claimed_ns;
	double lag_ns = account->is_final ? 0 : TICK_NS;
	double noise_ns = TICK_NS + (account->is_in_ticks ? STAT_TICK_NS : 0) +
			  sampling_noise_ns(account, mean_duration_ns);
	double spare_ns = account->run_ns - claimed_ns[CLAIM_FIRM];

	account->queued_ns += account->fresh_queued_ns;
	account->rate[CLAIM_FIRM] = 1;
	account->rate[CLAIM_WEAK] = account->rate[CLAIM_ASLEEP] = 0;
	if (!account->is_measured)
		return;
	if (spare_ns < 0) {
		/* A shortfall within the noise counts only as far as the thread was seen queueing.
		 */
		double queued_ns = account->queued_ns - account->outvoted_ns;
		double denied_ns = fmax(-spare_ns - noise_ns, fmin(-spare_ns - lag_ns, queued_ns));

		account->rate[CLAIM_FIRM] =
			clamp(1 - ratio(denied_ns, claimed_ns[CLAIM_FIRM]), 0, 1);
		return;
	}

	double won_ns = fmin(spare_ns, account->outvoted_ns);
	double weak_ns = fmin(spare_ns - won_ns, claimed_ns[CLAIM_WEAK]);

	account->rate[CLAIM_FIRM] += ratio(won_ns, claimed_ns[CLAIM_FIRM]);
	account->rate[CLAIM_WEAK] = ratio(weak_ns, claimed_ns[CLAIM_WEAK]);
	account->rate[CLAIM_ASLEEP] = clamp(
		ratio(spare_ns - won_ns - weak_ns - noise_ns, claimed_ns[CLAIM_ASLEEP]), 0, 1);
}

static double *due_ns(const struct sample *sample)
{
	return &sample->task->account.due_ns[sample->claim];
}

static void run_sample(struct sample *sample, double duration_ns)
{
	struct activity *activity = &sample->activity;

	sample->task->account.run_ns -= duration_ns;
	/* Only a source inside the program knows that a thread that seemed asleep stayed in its
	 * wait. */
	bool is_in_wait = activity->reason == REASON_OBJECT &&
			  (!sample->clue.is_inferred || sample->claim == CLAIM_FIRM);

	activity->state = is_in_wait ? STATE_SPINNING : STATE_BUSY;
	/* A preempted thread stands still, often at an unlock; only captures show where one runs.
	 */
	if (sample->chance < SURE_CHANCE && !sample->clue.expects_stack)
		sample->is_outdated = true;
	if (activity->state == STATE_BUSY && activity->reason != REASON_NONE) {
		/* It stands for work between sleeps that the snapshots missed. */
		activity->reason = REASON_NONE;
		activity->target = activity->object_class = -1;
		activity->site = 0;
		sample->is_outdated = true;
		if (sample->clue.is_inferred)
			sample->awaited = AWAITED_UNKNOWN;
	}
}

static void hold_sample(struct sample *sample, double duration_ns)
{
	struct cpu_account *account = &sample->task->account;
	bool may_be_woken = sample->claim == CLAIM_WEAK || sample->is_unasked;
	bool is_ready = sample->claim == CLAIM_FIRM ||
			(may_be_woken && account->queued_ns > duration_ns / 2);

	sample->activity.state = is_ready ? STATE_READY : STATE_BLOCKED;
	if (is_ready)
		account->queued_ns -= duration_ns;
	if (is_ready && sample->activity.reason != REASON_OBJECT) {
		sample->activity.reason = REASON_NONE;
		sample->activity.target = -1;
	}
}

/* Each claim builds up what it is due, and a CPU goes to the one that is due the most. */
static void award_cpus(struct sample *samples, size_t count, double duration_ns, size_t cpus)
{
	open_contests(samples, count);
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		struct cpu_contest *contest = contest_of(sample);
		double rate = sample->task->account.rate[sample->claim];
		/* gVisor may count every runnable thread as running, so all would ask for more. */
		double grant_ns = share_of(sample) * (contest ? rate : fmin(rate, 1)) * duration_ns;

		*due_ns(sample) = fmin(*due_ns(sample) + grant_ns, 4 * duration_ns);
		if (contest && grant_ns > 0 &&
		    (!contest->winner || *due_ns(sample) > *due_ns(contest->winner)))
			contest->winner = sample;
	}
	for (size_t i = unplaced.first, end = i + count; i < end; i++) {
		struct sample *sample = &samples[i % count];
		const struct cpu_contest *contest = contest_of(sample);
		/* Among several, the winner may be due little although together they fill the CPU.
		 */
		double needed_ns = contest && contest->firm_claims > 1.001 ? 0 : duration_ns / 2;
		bool wins = contest ? contest->winner == sample : cpus > 0;

		if (wins && *due_ns(sample) > needed_ns) {
			*due_ns(sample) -= duration_ns;
			run_sample(sample, duration_ns);
			cpus -= cpus > 0;
			if (!contest)
				unplaced.first = (i + 1) % count;
		} else {
			hold_sample(sample, duration_ns);
		}
	}
	close_contests(samples, count);
}

/*
 * While the kernel's figures for all threads together exceed the awards, a CPU that those left
 * empty goes to a thread that was runnable on it. With many threads each has too few samples to
 * tell.
 */
static void fill_cpus(struct sample *samples, size_t count, double duration_ns, double *owed_ns)
{
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		struct cpu_contest *contest = contest_of(sample);

		if (!contest || contest->is_taken)
			continue;
		contest->is_taken = sample->activity.state <= STATE_SPINNING;
		if (sample->claim == CLAIM_FIRM &&
		    (!contest->winner ||
		     sample->task->account.run_ns > contest->winner->task->account.run_ns))
			contest->winner = sample;
	}
	for (struct sample *sample = samples; sample < samples + count; sample++) {
		const struct cpu_contest *contest = contest_of(sample);

		if (contest && !contest->is_taken && contest->winner == sample &&
		    *owed_ns > duration_ns / 2) {
			run_sample(sample, duration_ns);
			*owed_ns -= duration_ns;
		}
	}
	close_contests(samples, count);
}

static void carry_over(struct cpu_account *account)
{
	struct cpu_account next = {0};

	if (account->is_measured) {
		next.run_ns = clamp(account->run_ns, -MAX_CARRIED_NS,
				    account->is_in_ticks ? 2 * STAT_TICK_NS : MAX_CARRIED_NS);
		/* The kernel adds queueing only when it ends, so it can be owed; old credit goes
		 * stale. */
		next.queued_ns = clamp(account->queued_ns, -MAX_CARRIED_NS, 2 * TICK_NS);
	}
	memcpy(next.due_ns, account->due_ns, sizeof(next.due_ns));
	*account = next;
}

void calibrate_window(struct window *window, size_t cpus)
{
	struct sample *samples = window->samples.items;
	double total_ns = 0;
	double owed_ns = 0;

	if (!window->samples.count)
		return;
	unplaced.cpus = (double)cpus;
	for (int32_t i = 0; i < (int32_t)window->samples.count; i++) {
		if (samples[i].task->last_sample == i)
			weigh_chances(samples, i);
	}
	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		favour_fresh_work(&samples[snapshot->first_sample], snapshot->sample_count,
				  snapshot->time_ns);
		add_claims(&samples[snapshot->first_sample], snapshot->sample_count,
			   (double)snapshot->duration_ns);
		total_ns += (double)snapshot->duration_ns;
	}
	/* A task's first sample stands for the task. */
	for (size_t i = 0; i < window->samples.count; i++) {
		if (samples[i].previous < 0)
			set_rates(&samples[i].task->account,
				  total_ns / (double)window->snapshots.count);
	}
	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		award_cpus(&samples[snapshot->first_sample], snapshot->sample_count,
			   (double)snapshot->duration_ns, cpus);
	}
	for (size_t i = 0; i < window->samples.count; i++) {
		if (samples[i].previous < 0 && samples[i].task->account.is_measured)
			owed_ns += samples[i].task->account.run_ns;
	}
	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		fill_cpus(&samples[snapshot->first_sample], snapshot->sample_count,
			  (double)snapshot->duration_ns, &owed_ns);
	}
	for (size_t i = 0; i < window->samples.count; i++) {
		if (samples[i].previous < 0)
			carry_over(&samples[i].task->account);
	}
}
