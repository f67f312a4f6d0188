#include "dump/analysis/cpu_findings.h"

#include "dump/analysis/predict.h"
#include "dump/analysis/words.h"

#include <math.h>
#include <stdlib.h>

/* The work of a core with several busy hyperthreads, against one with a single. An assumption. */
#define SHARED_CORE_YIELD 1.25

/* Of a CPU's time. */
#define INTERRUPTED_SHARE 0.25

/* A few of the kernel's 10 ms steps prove nothing. */
#define SHORTEST_INTERRUPTION_NS 50e6

/* The `detail` of these faults; DETAIL_QUOTA is 1. */
#define DETAIL_HARDWARE 2

static void add_finding(struct analysis *analysis, enum cause cause, double lost_ns, double speedup,
			const struct phrase words[3])
{
	VECTOR_PUSH(&analysis->findings, {.fault = {cause, PROFILE_NONE, DETAIL_HARDWARE},
					  .sum.lost_ns = lost_ns,
					  .function = PROFILE_NONE,
					  .location = PROFILE_NONE,
					  .main_activity = PROFILE_NONE,
					  .speedup = speedup,
					  .title = xstrdup(words[0].text),
					  .evidence = xstrdup(words[1].text),
					  .hint = xstrdup(words[2].text)});
}

struct core {
	size_t snapshot; /* that the rest describes */
	int32_t busy, first_cpu;
};

struct siblings {
	int32_t *core_of; /* for each CPU id, 1 + its core if it is allowed, else 0 */
	struct core *cores;
	int32_t core_count;
	double wall_ns, saved_ns, lost_ns;
	int32_t example[2]; /* CPU ids */
};

/* Returns whether any two of the allowed CPUs share a core. */
static bool map_cores(struct siblings *siblings, const struct machine *machine)
{
	bool *allowed = xcalloc(PROFILE_MAX_CPUS, sizeof(*allowed));
	struct intern cores = {0};
	uint32_t cpus = 0;

	FOR_EACH (id, &machine->allowed)
		allowed[*id] = true;
	FOR_EACH (cpu, &machine->cpus) {
		int32_t key[] = {cpu->package, cpu->core};

		if (cpu->core < 0 || !allowed[cpu->id])
			continue;
		siblings->core_of[cpu->id] = 1 + intern_add(&cores, key, sizeof(key), NULL);
		cpus++;
	}
	siblings->core_count = (int32_t)cores.count;
	siblings->cores = xcalloc(cores.count + 1, sizeof(*siblings->cores));
	intern_clear(&cores);
	free(allowed);
	return cpus > (uint32_t)siblings->core_count;
}

static void inspect_cores(struct siblings *siblings, const struct cursor *cursor)
{
	int32_t idle_cores = siblings->core_count;
	int32_t shared_cores = 0;
	int32_t pair[2] = {0};
	bool selected = false;

	FOR_EACH (sample, &cursor->samples) {
		enum thread_state state = cursor_activity(cursor, sample)->state;

		if (state > STATE_SPINNING || sample->cpu < 0 || !siblings->core_of[sample->cpu])
			continue;
		struct core *core = &siblings->cores[siblings->core_of[sample->cpu]];

		if (core->snapshot != cursor->next_snapshot) {
			*core = (struct core){.snapshot = cursor->next_snapshot};
			idle_cores--;
		}
		if (state != STATE_BUSY)
			continue;
		selected |= view_selects(cursor->view, sample);
		if (++core->busy == 1)
			core->first_cpu = sample->cpu;
		if (core->busy == 2) {
			shared_cores++;
			pair[0] = core->first_cpu;
			pair[1] = sample->cpu;
		}
	}
	if (!selected || shared_cores == 0 || idle_cores == 0)
		return;
	double loss = fmin(shared_cores, idle_cores) * (2 - SHARED_CORE_YIELD);
	double output = cursor->counts[STATE_BUSY] - shared_cores * (2 - SHARED_CORE_YIELD);

	siblings->wall_ns += cursor->duration_ns;
	siblings->lost_ns += cursor->duration_ns * loss;
	siblings->saved_ns += cursor->duration_ns * loss / (output + loss);
	siblings->example[0] = pair[0];
	siblings->example[1] = pair[1];
}

/* While other processes run, a core that the program does not use may not be idle. */
static void measure_siblings(struct siblings *siblings, const struct analysis *analysis)
{
	struct scheduler scheduler;
	struct cursor cursor;

	cursor_open(&cursor, analysis->view);
	scheduler_open(&scheduler, &cursor, &analysis->ledger.load);
	while (cursor_next(&cursor)) {
		scheduler_advance(&scheduler);
		if (!scheduler.crowded)
			inspect_cores(siblings, &cursor);
	}
	scheduler_close(&scheduler);
	cursor_close(&cursor);
}

static void find_siblings(struct analysis *analysis)
{
	struct siblings siblings = {.core_of = xcalloc(PROFILE_MAX_CPUS, sizeof(int32_t))};
	double wall_ns = analysis->weights.wall_ns;

	if (map_cores(&siblings, &analysis->profile->machine))
		measure_siblings(&siblings, analysis);
	double speedup = share_of(wall_ns, wall_ns - siblings.saved_ns);
	struct phrase words[] = {
		say("Busy threads share a core while another core idles"),
		say("For %s of the time they ran on sibling hyperthreads, such as CPUs %d and %d. "
		    "That counts as busy; the gain assumes that a shared core does the work of %g.",
		    say_percent(share_of(siblings.wall_ns, wall_ns)).text, siblings.example[0],
		    siblings.example[1], SHARED_CORE_YIELD),
		say("give each thread a core of its own: OMP_PLACES=cores OMP_PROC_BIND=spread, or "
		    "an affinity mask with one CPU of each core (see --cpus)."),
	};

	if (speedup >= NOTABLE_SPEEDUP)
		add_finding(analysis, CAUSE_BINDING, siblings.lost_ns, speedup, words);
	free(siblings.core_of);
	free(siblings.cores);
}

/* For each CPU id, its share of interrupts in an interval, and 1 + that interval. */
struct interruption {
	double share;
	size_t interval;
	double lost_ns, wanted_ns; /* while a selected thread worked there, or was ready to */
	size_t snapshot;
};

static void note_interval(struct interruption *cpus, const struct profile *profile, size_t index)
{
	const struct interval *interval = &profile->intervals.items[index];

	FOR_EACH (times, &interval->cpus) {
		cpus[times->cpu].interval = index + 1;
		cpus[times->cpu].share =
			fmin(1, share_of((double)times->interrupt_ns,
					 (double)(interval->end_ns - interval->start_ns)));
	}
}

/* Returns the wall time that the run would save without them. */
static double measure_interrupts(struct interruption *cpus, const struct view *view)
{
	const struct profile *profile = view->profile;
	struct cursor cursor;
	size_t entered = 0;
	double saved_ns = 0;

	for (cursor_open(&cursor, view); cursor_next(&cursor);) {
		double working = 0;
		double lost = 0;

		while (entered < profile->intervals.count &&
		       profile->intervals.items[entered].start_ns <= cursor.start_ns)
			note_interval(cpus, profile, entered++);
		FOR_EACH (sample, &cursor.samples) {
			if (cursor_activity(&cursor, sample)->reason != REASON_NONE ||
			    sample->cpu < 0 || cpus[sample->cpu].snapshot == cursor.next_snapshot)
				continue;
			struct interruption *cpu = &cpus[sample->cpu];

			cpu->snapshot = cursor.next_snapshot;
			working++;
			if (cpu->interval != entered || cpu->share < INTERRUPTED_SHARE ||
			    !view_selects(view, sample))
				continue;
			lost += cpu->share;
			cpu->wanted_ns += cursor.duration_ns;
			cpu->lost_ns += cursor.duration_ns * cpu->share;
		}
		saved_ns += cursor.duration_ns * share_of(lost, working);
	}
	cursor_close(&cursor);
	return saved_ns;
}

static bool has_heavy_interrupts(const struct profile *profile)
{
	FOR_EACH (interval, &profile->intervals)
		FOR_EACH (times, &interval->cpus)
			if ((double)times->interrupt_ns >
			    INTERRUPTED_SHARE * (double)(interval->end_ns - interval->start_ns))
				return true;
	return false;
}

static void find_interrupts(struct analysis *analysis)
{
	if (!has_heavy_interrupts(analysis->profile))
		return;
	struct interruption *cpus = xcalloc(PROFILE_MAX_CPUS, sizeof(*cpus));
	double wall_ns = analysis->weights.wall_ns;
	double saved_ns = measure_interrupts(cpus, analysis->view);
	double speedup = speedup_to(analysis, wall_ns - saved_ns);
	double lost_ns = 0;
	int worst = 0;

	for (int id = 0; id < PROFILE_MAX_CPUS; id++) {
		lost_ns += cpus[id].lost_ns;
		worst = cpus[id].lost_ns > cpus[worst].lost_ns ? id : worst;
	}
	struct phrase words[] = {
		say("CPU %d is lost to interrupts", worst),
		say("They took %s of it during %s of the program's work there.",
		    say_percent(share_of(cpus[worst].lost_ns, cpus[worst].wanted_ns)).text,
		    say_time(cpus[worst].wanted_ns).text),
		say("find their source in /proc/interrupts and /proc/softirqs, and steer them to "
		    "another CPU (/proc/irq/N/smp_affinity), or keep the program off this one."),
	};

	if (speedup >= NOTABLE_SPEEDUP && lost_ns >= SHORTEST_INTERRUPTION_NS)
		add_finding(analysis, CAUSE_NO_CPU, lost_ns, speedup, words);
	free(cpus);
}

void cpu_findings_add(struct analysis *analysis)
{
	size_t count = analysis->findings.count;

	find_siblings(analysis);
	find_interrupts(analysis);
	if (analysis->findings.count > count)
		RANK_BY(&analysis->findings, speedup);
}
