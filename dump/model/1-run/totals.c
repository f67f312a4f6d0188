#include "dump/model/1-run/totals.h"

#include "dump/analysis/ranking.h"
#include "dump/model/thresholds.h"

#include <math.h>
#include <stdlib.h>

struct seen {
	double busy_ns, spin_ns, ready_ns;
	double unclocked_ns; /* neither busy nor in a wait that the wrappers time */
	double cpu_ns;       /* by the kernel's count; 0 if unknown */
	double life_ns, true_busy_ns;
};

static bool is_clocked(const struct profile *profile, const struct activity *activity)
{
	return activity->object >= 0 && !profile->objects.items[activity->object].sampled_only &&
	       object_family(profile, activity->object) != FAMILY_IDLE;
}

static struct seen see_thread(const struct survey *survey, size_t index)
{
	const struct thread *thread = &survey->profile->threads.items[index];
	struct seen seen = {.cpu_ns = (double)thread->user_ns + (double)thread->system_ns};

	FOR_EACH (habit, &survey->lives[index].habits) {
		const struct activity *activity = habit_activity(survey, habit);

		if (activity_runs(activity))
			seen.busy_ns += habit->time_ns;
		else if (activity->state == STATE_SPINNING)
			seen.spin_ns += habit->time_ns;
		else if (activity->reason == REASON_NONE)
			seen.ready_ns += habit->time_ns;
		if (!activity_runs(activity) && !is_clocked(survey->profile, activity))
			seen.unclocked_ns += habit->time_ns;
	}
	/* A thread that vanished with its process has no switches, and an outdated time. */
	if (seen.cpu_ns > 0 && thread->voluntary_switches == 0 && thread->forced_switches == 0)
		seen.cpu_ns = fmax(seen.cpu_ns, seen.busy_ns + seen.spin_ns);
	return seen;
}

/* The true spinning over the sampled, from the exact number and length of the waits. */
static double measure_spin_scale(const struct survey *survey, double cpu_scale)
{
	const struct profile *profile = survey->profile;
	struct {
		double sampled_ns, spin_ns, exact_ns, waits;
	} *objects = xcalloc(profile->objects.count, sizeof(*objects));
	double sampled_ns = 0;
	double true_ns = 0;

	for (size_t i = 0; i < profile->threads.count; i++) {
		FOR_EACH (habit, &survey->lives[i].habits) {
			const struct activity *activity = habit_activity(survey, habit);

			if (activity->object < 0)
				continue;
			objects[activity->object].sampled_ns += habit->time_ns;
			if (activity->state == STATE_SPINNING)
				objects[activity->object].spin_ns += habit->time_ns;
		}
	}
	FOR_EACH_EXACT_STAGE (stage, survey->view) {
		FOR_EACH (site, &stage->sites) {
			objects[site->object].exact_ns += (double)site->wait_ns;
			objects[site->object].waits += (double)site->contended;
		}
	}
	for (size_t i = 0; i < profile->objects.count; i++) {
		double spin_ns = objects[i].spin_ns;

		sampled_ns += spin_ns;
		if (objects[i].exact_ns > 0)
			spin_ns = objects[i].exact_ns *
				  fmin(1, share_of(spin_ns * cpu_scale, objects[i].sampled_ns));
		if (objects[i].exact_ns > 0 &&
		    object_kind_never_spins(profile->objects.items[i].kind))
			spin_ns = fmin(spin_ns, objects[i].waits * LOCK_SLEEP_CPU_NS);
		true_ns += spin_ns;
	}
	free(objects);
	return share_of(true_ns, sampled_ns);
}

/*
 * Busy time is CPU time less spinning, and also life less waits and other time off a CPU. Each has
 * one sampled term, and the one with the smaller is the surer.
 */
static double true_busy_ns(const struct thread *thread, const struct seen *seen, double spin_scale)
{
	double spin_ns = seen->spin_ns * spin_scale;
	double unwaited_ns = (double)(thread->end_ns - thread->start_ns) - (double)thread->wait_ns;
	bool clocked = thread->wait_ns > 0 && thread->count == 1 && thread->stuck_ns < 0;

	if (clocked && seen->unclocked_ns < spin_ns)
		return fmin(seen->cpu_ns, fmax(0, unwaited_ns - seen->unclocked_ns));
	return fmax(0, seen->cpu_ns - spin_ns);
}

static double scale_to(double true_ns, double seen_ns)
{
	return seen_ns > 0 ? fmin(LARGEST_SCALE, fmax(0, true_ns / seen_ns)) : 1;
}

/* A thread looks ready when the sampler has just taken its CPU, so missed time is there first. */
static struct scales find_scales(const struct seen *seen)
{
	double life_ns = seen->life_ns;
	double busy_ns = seen->true_busy_ns;
	double missed_ns = seen->cpu_ns - seen->busy_ns - seen->spin_ns;
	double ready_ns = seen->ready_ns - fmin(seen->ready_ns, fmax(0, missed_ns));

	return (struct scales){
		scale_to(busy_ns, seen->busy_ns),
		scale_to(seen->cpu_ns - busy_ns, seen->spin_ns),
		scale_to(ready_ns, seen->ready_ns),
		scale_to(life_ns - seen->cpu_ns - ready_ns,
			 life_ns - seen->busy_ns - seen->spin_ns - seen->ready_ns),
	};
}

/* Many of a large pool are never seen at work, so the others stand for them. Else NULL. */
static struct seen *pool_of(const struct survey *survey, struct seen *groups, size_t thread,
			    const struct seen *own)
{
	int32_t group = survey->profile->threads.items[thread].group;

	return group >= 0 && own->cpu_ns < 2 * FEWEST_SNAPSHOTS * survey->snapshot_ns
		       ? &groups[group]
		       : NULL;
}

static void add_seen(struct seen *sum, const struct seen *seen)
{
	sum->busy_ns += seen->busy_ns;
	sum->spin_ns += seen->spin_ns;
	sum->ready_ns += seen->ready_ns;
	sum->cpu_ns += seen->cpu_ns;
	sum->life_ns += seen->life_ns;
	sum->true_busy_ns += seen->true_busy_ns;
}

/* The most that any process used with its children, which counts even the briefest of them. */
static double family_cpu_ns(const struct profile *profile, const struct seen *seen)
{
	double *own_ns = xcalloc(profile->processes.count, sizeof(*own_ns));
	double most_ns = 0;

	for (size_t i = 0; i < profile->threads.count; i++)
		if (profile->threads.items[i].process >= 0)
			own_ns[profile->threads.items[i].process] += seen[i].cpu_ns;
	for (size_t i = 0; i < profile->processes.count; i++)
		if (profile->processes.items[i].children_ns > 0)
			most_ns = fmax(most_ns,
				       own_ns[i] + (double)profile->processes.items[i].children_ns);
	free(own_ns);
	return most_ns;
}

struct totals totals_compare(const struct survey *survey)
{
	const struct profile *profile = survey->profile;
	struct totals totals = {.of_thread =
					xcalloc(profile->threads.count, sizeof(struct scales))};
	struct seen *seen = xcalloc(profile->threads.count, sizeof(*seen));
	struct seen *groups = xcalloc(profile->groups.count, sizeof(*groups));
	double cpu_ns = 0;
	double sampled_ns = 0;

	for (size_t i = 0; i < profile->threads.count; i++) {
		seen[i] = see_thread(survey, i);
		cpu_ns += seen[i].cpu_ns;
		sampled_ns += seen[i].busy_ns + seen[i].spin_ns;
		totals.of_thread[i] = (struct scales){1, 1, 1, 1};
	}
	double cpu_scale = share_of(cpu_ns, sampled_ns);
	double spin_scale = measure_spin_scale(survey, cpu_scale);
	bool is_whole = survey->view->whole_run &&
			survey->wall_ns >= (1 - SLIGHT) * (double)profile->run.wall_ns;
	double family_ns = is_whole ? family_cpu_ns(profile, seen) : 0;

	totals.known = is_whole && cpu_scale < CREDIBLE_FACTOR && cpu_scale > 1 / CREDIBLE_FACTOR;
	for (size_t i = 0; totals.known && i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];

		if (seen[i].cpu_ns == 0)
			continue;
		struct seen *pool = pool_of(survey, groups, i, &seen[i]);

		seen[i].life_ns = survey->lives[i].seen_ns;
		seen[i].true_busy_ns = true_busy_ns(thread, &seen[i], spin_scale);
		if (pool)
			add_seen(pool, &seen[i]);
		totals.missed_cpu_ns += seen[i].cpu_ns - seen[i].busy_ns - seen[i].spin_ns;
		totals.wakeups += (double)thread->voluntary_switches;
		totals.unlock_ns += (double)thread->unlock_ns;
	}
	for (size_t i = 0; totals.known && i < profile->threads.count; i++)
		if (seen[i].cpu_ns > 0)
			totals.of_thread[i] =
				find_scales(pool_of(survey, groups, i, &seen[i]) ?: &seen[i]);
	if (family_ns > 0)
		totals.missed_cpu_ns = fmax(family_ns, cpu_ns) - sampled_ns;
	free(groups);
	free(seen);
	return totals;
}

double activity_scale(const struct scales *scales, const struct activity *activity)
{
	if (activity_runs(activity))
		return scales->busy;
	if (activity->state == STATE_SPINNING)
		return scales->spinning;
	return activity->reason == REASON_NONE ? scales->ready : scales->rest;
}
