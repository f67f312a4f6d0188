#include "dedicated/sample/samplers.h"

#include "dedicated/sample/snapshot.h"
#include "dedicated/sample/tasks.h"

#include <err.h>
#include <errno.h>
#include <linux/futex.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_RATE_HZ 1000
/* A live screen analyses the same snapshots again for each frame. */
#define LIVE_RATE_HZ 100
#define DEDICATED_RATE_HZ 5000
#define LONGEST_INTERVAL_NS (500 * NS_PER_MS)
#define STOPPED_INTERVAL_NS (20 * NS_PER_MS)

/* The CPU time that sampling may take: of each CPU in use when it shares, else of its own CPU. */
#define SHARED_BUDGET 0.007
#define CPUS_OF_A_TEAM 2 /* for that budget, however large it is */
#define FREE_BUDGET 0.1
#define BORROWED_BUDGET 0.015 /* of a CPU that the program leaves to other processes */
#define DEDICATED_BUDGET 0.7
#define ATTACHED_BUDGET                                                                            \
	0.0035 /* as if shared; clients that wait for a preempted thread double it */
#define LIVE_BUDGET 0.004

/*
 * A short run needs 600 even snapshots for shares within 4 points. So a young one may take this
 * much more of a CPU to come near this pace. A server that was attached to soon grows old.
 */
#define YOUTH_BUDGET 0.025
#define YOUTH_INTERVAL_NS (2.6 * NS_PER_MS)
#define YOUTH_NS (2.0 * NS_PER_S)
#define START_NS (500.0 * NS_PER_MS)

/* Spending on checkpoints or new threads is made up over this long, or longer at half the rate. */
#define REPAYMENT_NS (2.0 * NS_PER_S)
#define FORGIVEN_DEBT_NS (10.0 * NS_PER_MS)
#define LEAST_SHARE_OF_BUDGET 0.5

/* For estimating the cost of a snapshot: see effort_of(). */
#define FIRST_UNIT_COST_NS (8.0 * NS_PER_US)
#define REMEMBERED_EFFORT 400
#define GREATEST_WEIGHT 0.2
#define DEAREST_EARLY 4
#define DEAREST_LATER 16

/* Idle time is used only if there is this much, and a snapshot fits into the program's pauses. */
#define LEAST_IDLE_CPUS 0.25
#define BRIEF_SNAPSHOT_NS (200.0 * NS_PER_US)
/* The program has left a CPU free if it used less than this share of it. */
#define FREE_CPU_USE 0.1
#define SPINNERS_CPU_SHARE 0.25
/* Each moment lies this far before the timer's interrupt, which itself disturbs the program. */
#define LEAD_NS (2 * NS_PER_US)
/* A sampler that is further behind than this many intervals takes longer strides. */
#define CATCH_UP_SNAPSHOTS 8
/* Stacks that were asked of the kernel have come by then. Taking them lets its events be closed. */
#define ANSWER_NS NS_PER_MS
#define LONG_INTERVAL_NS (8 * NS_PER_MS)
/* Another sampler may have lost its CPU, so its hold and its snapshot are not awaited for ever. */
#define LONGEST_SPIN_NS (10 * NS_PER_MS)
#define BACKLOG_PER_SAMPLER 4

/* On recent kernels a short slice lets the sampler preempt a worker at once. */
static void ask_for_prompt_wakeups(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes;

	prctl(PR_SET_TIMERSLACK, 1);
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0) {
		attributes.runtime_ns = 100 * NS_PER_US;
		syscall(SYS_sched_setattr, 0, &attributes, 0);
	}
}

static void pin(struct sampler *sampler, int cpu)
{
	const struct placement *placement = sampler->samplers->placement;
	struct facts *facts = &sampler->samplers->recording->facts;
	hwloc_bitmap_t cpus = hwloc_bitmap_dup(placement->program);
	size_t known = 0;

	if (cpu >= 0)
		hwloc_bitmap_only(cpus, cpu);
	hwloc_set_cpubind(placement->topology, cpus, HWLOC_CPUBIND_THREAD);
	hwloc_bitmap_free(cpus);
	sampler->cpu = cpu;
	while (known < facts->sampler_cpus.count && facts->sampler_cpus.items[known] != cpu)
		known++;
	if (cpu >= 0 && known == facts->sampler_cpus.count)
		VECTOR_PUSH(&facts->sampler_cpus, cpu);
}

/* Time taken from a spinning thread often costs the program nothing. Returns -1 if few spin. */
static int cpu_of_spinners(const struct recording *recording)
{
	double most_ns = SPINNERS_CPU_SHARE * (double)recording->window.last_length_ns;
	int found = -1;

	for (size_t cpu = 0; cpu < recording->cpu_use.count; cpu++) {
		if ((double)recording->cpu_use.items[cpu].spinning_ns > most_ns) {
			most_ns = (double)recording->cpu_use.items[cpu].spinning_ns;
			found = (int)cpu;
		}
	}
	return found;
}

static void choose_seat(struct sampler *sampler)
{
	const struct recording *recording = sampler->samplers->recording;
	double threshold_ns = FREE_CPU_USE * (double)recording->window.last_length_ns;
	hwloc_bitmap_t used = hwloc_bitmap_alloc();

	for (size_t cpu = 0; cpu < recording->cpu_use.count; cpu++) {
		if ((double)recording->cpu_use.items[cpu].wanted_ns > threshold_ns)
			hwloc_bitmap_set(used, cpu);
	}

	/* Under a quota no CPU is free: whatever the sampler takes, the program loses. */
	int cpu = recording->has_own_quota
			  ? -1
			  : placement_free_cpu(sampler->samplers->placement, used, sampler->cpu);

	hwloc_bitmap_free(used);
	sampler->seat = cpu < 0 ? SEAT_SHARED : SEAT_FREE;
	if (cpu < 0 &&
	    recording->cpus_in_use + LEAST_IDLE_CPUS > (double)recording->facts.allowed_cpus.count)
		cpu = cpu_of_spinners(recording);
	if (cpu != sampler->cpu)
		pin(sampler, cpu);
}

static double snapshot_cost_ns(const struct samplers *samplers)
{
	return samplers->unit_cost_ns * samplers->effort;
}

/* From 0 to 1: how well a snapshot fits into the program's pauses. */
static double brevity(const struct samplers *samplers)
{
	/* Rare snapshots find cold caches and are dear, so a sharp limit would keep them rare. */
	return fmin(1, pow(BRIEF_SNAPSHOT_NS / snapshot_cost_ns(samplers), 2));
}

/* From 0 to 1: how surely a sampler that moves freely finds a CPU that the program leaves idle. */
static double idleness(const struct samplers *samplers)
{
	const struct recording *recording = samplers->recording;
	double idle_cpus = (double)recording->facts.allowed_cpus.count - recording->cpus_in_use;

	if (recording->has_own_quota || !recording->window.closed_count)
		return 0;
	return brevity(samplers) *
	       fmin(1, fmax(0, (idle_cpus - LEAST_IDLE_CPUS) / (1 - LEAST_IDLE_CPUS)));
}

/* Time taken from one thread of a team is lost by all, unless that one was only waiting for them.
 */
static double cpus_that_share_the_cost(const struct sampler *sampler)
{
	const struct recording *recording = sampler->samplers->recording;
	double in_step = fmin(recording->threads_in_step, recording->cpus_in_use);
	bool is_beside_spinner = sampler->cpu >= 0;
	double slack = is_beside_spinner ? brevity(sampler->samplers) : 0;

	return fmax(1, recording->cpus_in_use - (1 - slack) * fmax(0, in_step - CPUS_OF_A_TEAM));
}

/* Those who use what the program leaves may be its clients. A short run cannot spare the snapshots.
 */
static double free_budget(const struct samplers *samplers)
{
	double idle_cpus = samplers->recording->intervals.idle_cpus;

	if ((double)samplers->recorded_ns < START_NS)
		return FREE_BUDGET;
	return fmax(BORROWED_BUDGET, FREE_BUDGET * fmin(1, (idle_cpus - LEAST_IDLE_CPUS) /
								   (1 - 2 * LEAST_IDLE_CPUS)));
}

static double budget(const struct sampler *sampler)
{
	const struct samplers *samplers = sampler->samplers;

	if (samplers->recording->is_live)
		return LIVE_BUDGET;
	if (sampler->seat == SEAT_DEDICATED)
		return DEDICATED_BUDGET * (double)samplers->threads.count;
	/* A server's pauses are not free: its clients, here or elsewhere, wait for its next reply.
	 */
	if (samplers->recording->facts.is_attached)
		return ATTACHED_BUDGET * cpus_that_share_the_cost(sampler);
	if (sampler->seat == SEAT_FREE)
		return free_budget(samplers);
	return SHARED_BUDGET * cpus_that_share_the_cost(sampler) +
	       free_budget(samplers) * idleness(samplers);
}

static double usual_interval_ns(const struct sampler *sampler)
{
	double repayment = fmax(0, sampler->samplers->debt_ns - FORGIVEN_DEBT_NS) / REPAYMENT_NS;

	return snapshot_cost_ns(sampler->samplers) /
	       fmax(budget(sampler) - repayment, LEAST_SHARE_OF_BUDGET * budget(sampler));
}

/* It grows without bound once youth is over. */
static double young_interval_ns(const struct sampler *sampler)
{
	const struct samplers *samplers = sampler->samplers;
	const struct recording *recording = samplers->recording;
	double youth_ns = recording->facts.is_attached ? START_NS : YOUTH_NS;
	double allowance = budget(sampler) + YOUTH_BUDGET * cpus_that_share_the_cost(sampler) /
						     fmax(1, recording->cpus_in_use);

	return fmax(YOUTH_INTERVAL_NS, snapshot_cost_ns(samplers) / allowance) *
	       fmax(1, pow((double)samplers->recorded_ns / youth_ns, 3));
}

/* Moments follow each other whatever the program does, so lateness does not bias them. */
static uint64_t next_moment(const struct sampler *sampler)
{
	struct samplers *samplers = sampler->samplers;
	double interval_ns = (double)samplers->shortest_interval_ns;
	uint64_t time_ns = now_ns();

	if (!samplers->rate_is_fixed)
		interval_ns =
			fmax(interval_ns,
			     fmin(fmin(usual_interval_ns(sampler), young_interval_ns(sampler)),
				  LONGEST_INTERVAL_NS));
	if (samplers->recording->is_stopped)
		interval_ns = STOPPED_INTERVAL_NS;
	/* Until the program has registered, there is no past to catch up with. */
	samplers->next_ns = MAX(samplers->next_ns, samplers->recording->facts.start_ns
							   ? samplers->recording->sampled_until_ns
							   : time_ns);
	if (time_ns > samplers->next_ns)
		interval_ns = fmax(interval_ns,
				   (double)(time_ns - samplers->next_ns) / CATCH_UP_SNAPSHOTS);
	/* Jitter keeps the snapshots from falling into step with the program. */
	samplers->next_ns += (uint64_t)(interval_ns * (0.5 + erand48(samplers->random)));
	if (!samplers->recording->is_stopped && samplers->recording->stage != STAGE_PAUSED)
		samplers->recorded_ns += (uint64_t)interval_ns;
	return samplers->next_ns;
}

static uint64_t earliest_moment(const struct samplers *samplers)
{
	uint64_t earliest_ns = UINT64_MAX;

	for (size_t i = 0; i < samplers->threads.count; i++)
		earliest_ns = MIN(earliest_ns, samplers->threads.items[i].moment_ns);
	return earliest_ns;
}

static void announce_moment(const struct samplers *samplers)
{
	const struct recording *recording = samplers->recording;
	uint64_t earliest_ns = earliest_moment(samplers);

	for (size_t i = 0; recording->reads_stacks && i < recording->images.count; i++)
		SOURCE_CALL(recording->images.items[i]->source, expect, earliest_ns);
}

/* Returns false when it is time to end. */
static bool sleep_until(struct samplers *samplers, uint64_t time_ns)
{
	struct timespec deadline = {(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};

	/* Relaxed: the flag carries no data. */
	while (!LOAD(samplers->is_ending)) {
		if (syscall(SYS_futex, &samplers->is_ending, FUTEX_WAIT_BITSET_PRIVATE, 0,
			    &deadline, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
		    errno == ETIMEDOUT)
			return true;
	}
	return false;
}

/* What a snapshot should cost, in units of one thread that the kernel is asked about. */
static double effort_of(const struct snapshot *snapshot)
{
	const double waking = 5;
	const double reading_a_slot = 0.05;
	const double run_time_only = 0.3;
	double effort = waking + reading_a_slot * (double)snapshot->sightings.count;

	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		enum kernel_question question = snapshot->sightings.items[i].question;

		effort += question == ASK_STATE ? 1 : question == ASK_IF_IT_RAN ? run_time_only : 0;
	}
	return effort;
}

static void account(struct sampler *sampler, uint64_t cost_ns, double effort)
{
	struct samplers *samplers = sampler->samplers;
	/* A dear stretch early on, such as reading unwind tables, will not recur. Later ones do. */
	bool is_early = (double)samplers->recorded_ns < START_NS;
	double unit_ns = fmin((double)cost_ns / effort,
			      (is_early ? DEAREST_EARLY : DEAREST_LATER) * samplers->unit_cost_ns);
	double weight = fmin(effort / REMEMBERED_EFFORT, GREATEST_WEIGHT);

	if (is_early && unit_ns < samplers->unit_cost_ns)
		weight = 2 * GREATEST_WEIGHT;
	samplers->unit_cost_ns += weight * (unit_ns - samplers->unit_cost_ns);
	if (sampler->seat == SEAT_SHARED)
		samplers->recording->intervals.overhead_ns +=
			(uint64_t)((double)cost_ns * (1 - idleness(samplers)));
}

/* By the clock of the whole process, which also writes checkpoints and serves new processes. */
static void account_for_process(const struct sampler *sampler, uint64_t passed_ns)
{
	struct samplers *samplers = sampler->samplers;
	uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	double excess_ns =
		(double)(cpu_ns - samplers->process_cpu_ns) - budget(sampler) * (double)passed_ns;
	bool is_young = young_interval_ns(sampler) < usual_interval_ns(sampler);

	samplers->process_cpu_ns = cpu_ns;
	samplers->debt_ns = sampler->seat == SEAT_SHARED && !is_young
				    ? fmax(0, samplers->debt_ns + excess_ns)
				    : 0;
}

/* With a core of its own it spins, since a hold is shorter than a sleep and its wake-up. */
static void lock_recording(struct sampler *sampler)
{
	pthread_mutex_t *lock = &sampler->samplers->recording->lock;

	if (pthread_mutex_trylock(lock) == 0)
		return;

	uint64_t start_ns = now_ns();
	uint64_t spun_ns = 0;
	bool has_lock = false;

	while (sampler->seat == SEAT_DEDICATED && !has_lock && spun_ns < LONGEST_SPIN_NS) {
		spun_ns = now_ns() - start_ns;
		has_lock = pthread_mutex_trylock(lock) == 0;
	}
	sampler->spun_ns += spun_ns;
	if (!has_lock)
		pthread_mutex_lock(lock);
}

/* Snapshots are finished in order, by whichever sampler is done with the earliest. */
static void end_turn(struct sampler *sampler)
{
	struct samplers *samplers = sampler->samplers;
	struct recording *recording = samplers->recording;
	struct snapshot *snapshot;

	sampler->moment_ns = UINT64_MAX;
	while ((snapshot = backlog_take(&samplers->backlog, earliest_moment(samplers),
					BACKLOG_PER_SAMPLER * samplers->threads.count))) {
		snapshot_finish(recording, snapshot);
		recording->facts.snapshots[sampler->seat] +=
			snapshot->stage != STAGE_PAUSED && snapshot->sightings.count;
	}
}

/* Call it without the lock. It returns the snapshot's effort, and holds the lock. */
static double take_snapshot(struct sampler *sampler, struct snapshot *scratch)
{
	struct recording *recording = sampler->samplers->recording;

	lock_recording(sampler);
	snapshot_begin(recording, scratch, sampler->moment_ns);
	if (sampler->seat == SEAT_DEDICATED)
		captures_keep(scratch);
	pthread_mutex_unlock(&recording->lock);
	questions_ask(scratch);
	if (scratch->keeps_captures)
		captures_unwind(&scratch->captures, &recording->facts);

	double effort = effort_of(scratch);

	lock_recording(sampler);
	backlog_add(&sampler->samplers->backlog, scratch);
	end_turn(sampler);
	return effort;
}

static void collect_answer(struct recording *recording, struct task *task)
{
	if (!task->asleep_since_ns)
		matching_collect(recording, task);
}

static void collect_answers(struct samplers *samplers)
{
	struct recording *recording = samplers->recording;

	sleep_until(samplers, now_ns() + ANSWER_NS);
	pthread_mutex_lock(&recording->lock);
	for (size_t i = 0; i < recording->images.count; i++) {
		if (!recording->images.items[i]->source->is_inside)
			tasks_for_each(recording, recording->images.items[i], collect_answer);
	}
	pthread_mutex_unlock(&recording->lock);
}

static void *run_sampler(void *argument)
{
	/* Reading the CPU clock is a system call, so it is done only this often. */
	const uint64_t accounting_ns = 20 * NS_PER_MS;
	struct sampler *sampler = argument;
	struct recording *recording = sampler->samplers->recording;
	struct snapshot scratch = {0};
	uint64_t windows = 0;
	uint64_t accounted_ns = now_ns();
	uint64_t cpu_ns = 0;
	double effort = 0;

	ask_for_prompt_wakeups();
	pthread_mutex_lock(&recording->lock);
	if (sampler->seat == SEAT_DEDICATED)
		pin(sampler, sampler->cpu);
	for (;;) {
		uint64_t moment_ns = sampler->moment_ns = next_moment(sampler);
		bool expects_answers = recording->expects_stacks;

		announce_moment(sampler->samplers);
		pthread_mutex_unlock(&recording->lock);
		if (expects_answers && moment_ns > now_ns() + LONG_INTERVAL_NS)
			collect_answers(sampler->samplers);
		if (!sleep_until(sampler->samplers, moment_ns + LEAD_NS))
			break;

		double latest_effort = take_snapshot(sampler, &scratch);

		effort += latest_effort;
		sampler->samplers->effort += 0.1 * (latest_effort - sampler->samplers->effort);
		if (moment_ns > accounted_ns + accounting_ns) {
			uint64_t spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

			account(sampler, spent_ns - MIN(sampler->spun_ns, spent_ns), effort);
			account_for_process(sampler, moment_ns - accounted_ns);
			cpu_ns += spent_ns;
			accounted_ns = moment_ns;
			effort = 0;
			sampler->spun_ns = 0;
		}
		if (sampler->seat != SEAT_DEDICATED && windows != recording->window.closed_count)
			choose_seat(sampler);
		windows = recording->window.closed_count;
	}
	pthread_mutex_lock(&recording->lock);
	end_turn(sampler);
	pthread_mutex_unlock(&recording->lock);
	snapshot_free(&scratch);
	return NULL;
}

void samplers_start(struct samplers *samplers, struct recording *recording,
		    const struct placement *placement, const int *dedicated, size_t dedicated_count,
		    unsigned rate_hz)
{
	uint64_t usual_hz = dedicated_count ? DEDICATED_RATE_HZ * dedicated_count : DEFAULT_RATE_HZ;
	uint64_t seed = now_ns();

	if (recording->is_live)
		usual_hz = LIVE_RATE_HZ;
	*samplers = (struct samplers){
		.recording = recording,
		.placement = placement,
		.shortest_interval_ns = NS_PER_S / (rate_hz ? rate_hz : usual_hz),
		.rate_is_fixed = rate_hz != 0,
		.unit_cost_ns = FIRST_UNIT_COST_NS,
		.process_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
		.random = {seed, seed >> 16, seed >> 32},
	};
	for (size_t i = 0; i < dedicated_count; i++)
		VECTOR_PUSH(&samplers->threads,
			    {samplers, .cpu = dedicated[i], .seat = SEAT_DEDICATED});
	if (!dedicated_count)
		VECTOR_PUSH(&samplers->threads, {samplers, .cpu = -1, .seat = SEAT_SHARED});
	for (size_t i = 0; i < samplers->threads.count; i++) {
		struct sampler *sampler = &samplers->threads.items[i];

		errno = pthread_create(&sampler->thread, NULL, run_sampler, sampler);
		if (errno)
			err(EXIT_FAILURE, "cannot start a sampling thread");
	}
}

void samplers_stop(struct samplers *samplers)
{
	STORE(samplers->is_ending, 1);
	syscall(SYS_futex, &samplers->is_ending, FUTEX_WAKE_PRIVATE, INT32_MAX);
	for (size_t i = 0; i < samplers->threads.count; i++)
		pthread_join(samplers->threads.items[i].thread, NULL);
	samplers->threads.count = 0;
	backlog_free(&samplers->backlog);
}
