/* Work that is slower than it could be because of the CPU that it is on. */
#include "dump/analysis/ranking.h"
#include "dump/model/3-suspects/inquest.h"

#include <math.h>
#include <stdlib.h>

/* The snapshots say what share of the run would go, so all work is made that much faster. */
static struct suspect *accuse_hardware(struct inquest *inquest, enum cause cause,
				       enum remedy remedy, double saved_ns)
{
	const struct model_run *run = inquest->run;
	struct suspect *suspect = suspect_for(inquest, cause, remedy, PROFILE_NONE, PROFILE_NONE);

	for (int32_t i = 0; i < (int32_t)run->entries.count; i++)
		VECTOR_PUSH(&suspect->edits, {EDIT_SCALE, i, 1 - saved_ns / run->survey.wall_ns});
	return suspect;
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
		const struct activity *activity = cursor_activity(cursor, sample);

		if (!activity_has_cpu(activity) || sample->cpu < 0 ||
		    !siblings->core_of[sample->cpu])
			continue;
		struct core *core = &siblings->cores[siblings->core_of[sample->cpu]];

		if (core->snapshot != cursor->next_snapshot) {
			*core = (struct core){.snapshot = cursor->next_snapshot};
			idle_cores--;
		}
		if (!activity_runs(activity))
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
	double output = cursor_running(cursor) - shared_cores * (2 - SHARED_CORE_YIELD);

	siblings->wall_ns += cursor->duration_ns;
	siblings->lost_ns += cursor->duration_ns * loss;
	siblings->saved_ns += cursor->duration_ns * loss / (output + loss);
	siblings->example[0] = pair[0];
	siblings->example[1] = pair[1];
}

/* While other processes run, a core that the program does not use may not be idle. */
static void measure_siblings(struct siblings *siblings, const struct model_run *run)
{
	struct scheduler scheduler;
	struct cursor cursor;

	cursor_open(&cursor, run->view);
	scheduler_open(&scheduler, &cursor, &run->load);
	while (cursor_next(&cursor)) {
		scheduler_advance(&scheduler);
		if (!scheduler.crowded)
			inspect_cores(siblings, &cursor);
	}
	scheduler_close(&scheduler);
	cursor_close(&cursor);
}

static void find_siblings(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct siblings siblings = {.core_of = xcalloc(PROFILE_MAX_CPUS, sizeof(int32_t))};

	if (map_cores(&siblings, &run->profile->machine))
		measure_siblings(&siblings, run);
	if (siblings.saved_ns > (1 - 1 / NOTABLE_SPEEDUP) * run->survey.wall_ns) {
		struct suspect *suspect = accuse_hardware(inquest, CAUSE_BINDING, REMEDY_OWN_CORES,
							  siblings.saved_ns);

		suspect->wall_ns = siblings.wall_ns;
		suspect->lost_ns = siblings.lost_ns;
		suspect->cpus[0] = siblings.example[0];
		suspect->cpus[1] = siblings.example[1];
	}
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
			if (cpu->interval != entered || cpu->share < SIZEABLE ||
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
			    SIZEABLE * (double)(interval->end_ns - interval->start_ns))
				return true;
	return false;
}

/* What the program sends over loopback is delivered in soft interrupts, within its own calls. */
static double share_in_kernel(const struct profile *profile)
{
	double user_ns = 0;
	double system_ns = 0;

	FOR_EACH (thread, &profile->threads) {
		user_ns += (double)thread->user_ns;
		system_ns += (double)thread->system_ns;
	}
	return share_of(system_ns, user_ns + system_ns);
}

static void find_interrupts(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	if (!has_heavy_interrupts(run->profile))
		return;
	struct interruption *cpus = xcalloc(PROFILE_MAX_CPUS, sizeof(*cpus));
	double saved_ns = measure_interrupts(cpus, run->view);
	double lost_ns = 0;
	int worst = 0;

	for (int id = 0; id < PROFILE_MAX_CPUS; id++) {
		lost_ns += cpus[id].lost_ns;
		worst = cpus[id].lost_ns > cpus[worst].lost_ns ? id : worst;
	}
	saved_ns *= fmax(0, 1 - share_of(share_in_kernel(run->profile) * cpus[worst].wanted_ns,
					 cpus[worst].lost_ns));
	if (saved_ns > (1 - 1 / NOTABLE_SPEEDUP) * run->survey.wall_ns &&
	    lost_ns >= FEWEST_SNAPSHOTS * STAT_TICK_NS) {
		struct suspect *suspect =
			accuse_hardware(inquest, CAUSE_NO_CPU, REMEDY_STEER_INTERRUPTS, saved_ns);

		suspect->wall_ns = cpus[worst].wanted_ns;
		suspect->lost_ns = cpus[worst].lost_ns;
		suspect->cpus[0] = worst;
	}
	free(cpus);
}

void suspect_hardware(struct inquest *inquest)
{
	find_siblings(inquest);
	find_interrupts(inquest);
}
