#include "dump/model/1-run/machine.h"

#include "dump/analysis/ranking.h"
#include "dump/model/thresholds.h"

#include <math.h>
#include <stdlib.h>

double usable_cpus(const struct profile *profile)
{
	const struct machine *machine = &profile->machine;
	double cpus = (double)machine->allowed.count;

	if (machine->quota_ns == 0)
		return cpus;
	return fmin(cpus, (double)machine->quota_ns / (double)machine->period_ns);
}

bool is_notable_load(const struct profile *profile, double other_ns, double wall_ns)
{
	double cpus = (double)profile->machine.allowed.count;

	return other_ns > 2 * SLIGHT * cpus * wall_ns + STAT_TICK_NS * sqrt(cpus);
}

/* What the snapshots of a view cover of one interval. */
struct coverage {
	double wall_ns, on_cpu_ns;
};

static struct coverage *cover_intervals(const struct view *view)
{
	const struct interval *intervals = view->profile->intervals.items;
	size_t count = view->profile->intervals.count;
	struct coverage *covered = xcalloc(count, sizeof(*covered));
	struct cursor cursor;
	size_t first = 0;

	for (cursor_open(&cursor, view); cursor_next(&cursor);) {
		while (first < count && intervals[first].end_ns <= cursor.start_ns)
			first++;
		for (size_t i = first; i < count && intervals[i].start_ns < cursor.end_ns; i++) {
			double overlap_ns =
				fmin((double)intervals[i].end_ns, (double)cursor.end_ns) -
				fmax((double)intervals[i].start_ns, (double)cursor.start_ns);

			covered[i].wall_ns += overlap_ns;
			covered[i].on_cpu_ns += overlap_ns * (cursor_running(&cursor) +
							      cursor.counts[STATE_SPINNING]);
		}
	}
	cursor_close(&cursor);
	return covered;
}

void load_measure(struct load *load, const struct view *view)
{
	const struct profile *profile = view->profile;
	struct coverage *covered = cover_intervals(view);

	*load = (struct load){.crowded = xcalloc(profile->intervals.count, sizeof(bool))};
	for (size_t i = 0; i < profile->intervals.count; i++) {
		const struct interval *interval = &profile->intervals.items[i];
		double share = share_of(covered[i].wall_ns,
					(double)(interval->end_ns - interval->start_ns));
		double other_ns = -covered[i].on_cpu_ns - share * (double)interval->overhead_ns;

		FOR_EACH (cpu, &interval->cpus) {
			other_ns += share * (double)(cpu->busy_ns + cpu->interrupt_ns);
			load->steal_ns += share * (double)cpu->steal_ns;
		}
		if (interval->cpus.count > 0)
			load->other_ns += other_ns;
		load->crowded[i] = is_notable_load(profile, other_ns, covered[i].wall_ns);
		load->overhead_ns += share * (double)interval->overhead_ns;
		if (profile->machine.quota_ns == 0)
			load->parts_throttled_ns += share * (double)interval->throttled_ns;
		load->periods += share * (double)interval->periods;
		load->throttled_periods += share * (double)interval->throttled_periods;
	}
	load->other_ns = fmax(0, load->other_ns);
	free(covered);
}

void load_free(struct load *load)
{
	free(load->crowded);
}

/* The threads that run, or want to, on a CPU or a set of them. */
struct occupancy {
	size_t snapshot;
	int32_t threads;
};

void scheduler_open(struct scheduler *scheduler, const struct cursor *cursor,
		    const struct load *load)
{
	const struct profile *profile = cursor->view->profile;

	*scheduler = (struct scheduler){
		.cursor = cursor,
		.load = load,
		.affinity_changes = xcalloc(profile->threads.count, sizeof(size_t)),
		.cpus = xcalloc(PROFILE_MAX_CPUS, sizeof(struct occupancy)),
		.cpu_sets = xcalloc(profile->cpu_sets.count, sizeof(struct occupancy)),
	};
	FOR_EACH (set, &profile->cpu_sets)
		scheduler->any_binding |= set->count < profile->machine.allowed.count;
}

static void count_threads_on_cpus(struct scheduler *scheduler)
{
	const struct cursor *cursor = scheduler->cursor;

	FOR_EACH (sample, &cursor->samples) {
		if (sample->cpu < 0 || cursor_activity(cursor, sample)->state == STATE_BLOCKED)
			continue;
		struct occupancy *cpu = &scheduler->cpus[sample->cpu];

		if (cpu->snapshot != cursor->next_snapshot)
			*cpu = (struct occupancy){.snapshot = cursor->next_snapshot};
		cpu->threads++;
	}
}

void scheduler_advance(struct scheduler *scheduler)
{
	const struct cursor *cursor = scheduler->cursor;
	const struct profile *profile = cursor->view->profile;
	const struct interval *intervals = profile->intervals.items;

	while (scheduler->interval + 1 < profile->intervals.count &&
	       intervals[scheduler->interval].end_ns <= cursor->start_ns)
		scheduler->interval++;
	if (profile->intervals.count > 0) {
		scheduler->throttled = profile->machine.quota_ns > 0 &&
				       intervals[scheduler->interval].throttled_periods > 0;
		scheduler->crowded = scheduler->load->crowded[scheduler->interval];
	}
	if (scheduler->any_binding)
		count_threads_on_cpus(scheduler);
}

void scheduler_close(struct scheduler *scheduler)
{
	free(scheduler->affinity_changes);
	free(scheduler->cpus);
	free(scheduler->cpu_sets);
}

static int32_t current_cpu_set(struct scheduler *scheduler, int32_t index)
{
	const struct thread *thread = &scheduler->cursor->view->profile->threads.items[index];
	size_t *changes = &scheduler->affinity_changes[index];

	while (*changes < thread->affinity.count &&
	       thread->affinity.items[*changes].moment_ns < scheduler->cursor->end_ns)
		++*changes;
	return *changes > 0 ? thread->affinity.items[*changes - 1].cpu_set : PROFILE_NONE;
}

bool scheduler_confines(struct scheduler *scheduler, const struct sample *sample)
{
	const struct cursor *cursor = scheduler->cursor;
	const struct profile *profile = cursor->view->profile;
	int32_t index =
		scheduler->any_binding ? current_cpu_set(scheduler, sample->thread) : PROFILE_NONE;

	if (index < 0 || profile->cpu_sets.items[index].count >= profile->machine.allowed.count)
		return false;
	const index_list *set = &profile->cpu_sets.items[index];
	struct occupancy *inside = &scheduler->cpu_sets[index];

	if (inside->snapshot != cursor->next_snapshot) {
		*inside = (struct occupancy){.snapshot = cursor->next_snapshot};
		FOR_EACH (cpu, set)
			if (scheduler->cpus[*cpu].snapshot == cursor->next_snapshot)
				inside->threads += scheduler->cpus[*cpu].threads;
	}
	int32_t rivals =
		inside->threads - (cursor_activity(cursor, sample)->state != STATE_BLOCKED);
	int32_t cpus_outside = (int32_t)(profile->machine.allowed.count - set->count);

	return rivals >= (int32_t)set->count &&
	       cursor_nominal(cursor) - inside->threads < cpus_outside;
}
