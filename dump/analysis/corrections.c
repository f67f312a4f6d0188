#include "dump/analysis/corrections.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Totals that are further from the snapshots than this factor describe something else. */
#define CREDIBLE_FACTOR 2.0

/* A thread that was seldom seen in a state has too few samples of it to stretch further. */
#define LARGEST_SCALE 4

/* Of one thread's time. */
#define BUSY_POOL_SHARE 0.25

bool object_sleeps_in_kernel(const struct profile *profile, int32_t object)
{
	return object_kind_never_spins(profile->objects.items[object].kind);
}

static double sampled_cpu_ns(const struct weights *weights, size_t index)
{
	return weights->thread_state_ns[index][STATE_BUSY] +
	       weights->thread_state_ns[index][STATE_SPINNING];
}

/* 0 if unknown. A thread that vanished with its process has no switches, and an outdated time. */
static double true_cpu_ns(const struct weights *weights, size_t index)
{
	const struct thread *thread = &weights->profile->threads.items[index];
	double cpu_ns = (double)thread->user_ns + (double)thread->system_ns;

	if (cpu_ns > 0 && thread->voluntary_switches == 0 && thread->forced_switches == 0)
		return fmax(cpu_ns, sampled_cpu_ns(weights, index));
	return cpu_ns;
}

/* For each thread, the sampled time that is neither busy nor in a wait that is clocked. */
static double *measure_unclocked_ns(const struct view *view)
{
	const struct profile *profile = view->profile;
	double *unclocked_ns = xcalloc(profile->threads.count, sizeof(*unclocked_ns));
	bool *unclocked = xcalloc(profile->activities.count, sizeof(*unclocked));
	struct cursor cursor;

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];

		unclocked[i] =
			activity->object < 0
				? activity->state != STATE_BUSY
				: profile->objects.items[activity->object].sampled_only ||
					  object_family(profile, activity->object) == FAMILY_IDLE;
	}
	for (cursor_open(&cursor, view); cursor_next(&cursor);)
		FOR_EACH (sample, &cursor.samples)
			if (unclocked[sample->activity])
				unclocked_ns[sample->thread] += cursor.duration_ns;
	cursor_close(&cursor);
	free(unclocked);
	return unclocked_ns;
}

static void find_longest_waits(struct corrections *corrections, const struct profile *profile)
{
	FOR_EACH (stage, &profile->stages)
		FOR_EACH (waits, &stage->waits)
			corrections->longest_wait_ns[waits->object] =
				fmax(corrections->longest_wait_ns[waits->object],
				     (double)waits->longest_ns);
	for (size_t i = 0; i < profile->objects.count; i++)
		if (corrections->longest_wait_ns[i] == 0)
			corrections->longest_wait_ns[i] = INFINITY;
}

/* The true spinning over the sampled, from the exact number and length of the waits. */
static double measure_spin_scale(const struct view *view, const struct weights *weights,
				 double cpu_scale)
{
	const struct profile *profile = view->profile;
	struct {
		double sampled_ns, spin_ns, exact_ns, waits;
	} *objects = xcalloc(profile->objects.count, sizeof(*objects));
	double sampled_ns = 0;
	double true_ns = 0;

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];
		double time_ns = weights->activities[i].during.time_ns;

		if (activity->object < 0)
			continue;
		objects[activity->object].sampled_ns += time_ns;
		objects[activity->object].spin_ns +=
			activity->state == STATE_SPINNING ? time_ns : 0;
	}
	FOR_EACH_EXACT_STAGE (stage, view) {
		FOR_EACH (site, &stage->sites) {
			objects[site->object].exact_ns += (double)site->wait_ns;
			objects[site->object].waits += (double)site->contended;
		}
	}
	for (int32_t i = 0; i < (int32_t)profile->objects.count; i++) {
		double spin_ns = objects[i].spin_ns;

		sampled_ns += spin_ns;
		if (objects[i].exact_ns > 0)
			spin_ns = objects[i].exact_ns *
				  fmin(1, share_of(spin_ns * cpu_scale, objects[i].sampled_ns));
		if (objects[i].exact_ns > 0 && object_sleeps_in_kernel(profile, i))
			spin_ns = fmin(spin_ns, objects[i].waits * SLEEP_AND_WAKE_NS);
		true_ns += spin_ns;
	}
	free(objects);
	return share_of(true_ns, sampled_ns);
}

static double scale_to(double true_ns, double sampled_ns)
{
	return sampled_ns > 0 ? fmin(LARGEST_SCALE, fmax(1.0 / LARGEST_SCALE, true_ns / sampled_ns))
			      : 1;
}

/*
 * Busy time is CPU time less spinning, and also life less waits and other time off a CPU. Each has
 * one sampled term, and the one with the smaller is the surer.
 */
static double true_busy_ns(const struct weights *weights, size_t index, double spin_scale,
			   double unclocked_ns)
{
	const struct thread *thread = &weights->profile->threads.items[index];
	double cpu_ns = true_cpu_ns(weights, index);
	double spin_ns = weights->thread_state_ns[index][STATE_SPINNING] * spin_scale;
	double unwaited_ns = (double)(thread->end_ns - thread->start_ns) - (double)thread->wait_ns;
	bool clocked = thread->wait_ns > 0 && thread->count == 1 && thread->stuck_ns < 0;

	if (clocked && unclocked_ns < spin_ns)
		return fmin(cpu_ns, fmax(0, unwaited_ns - unclocked_ns));
	return fmax(0, cpu_ns - spin_ns);
}

static void correct_thread(struct corrections *corrections, const struct weights *weights,
			   size_t index, double busy_ns)
{
	const struct thread *thread = &weights->profile->threads.items[index];
	const double *state_ns = weights->thread_state_ns[index];
	double present_ns = weights->threads[index].present_ns;
	double on_cpu_ns = sampled_cpu_ns(weights, index);
	double cpu_ns = true_cpu_ns(weights, index);
	struct thread_correction *correction = &corrections->threads[index];

	corrections->missed_cpu_ns += cpu_ns - on_cpu_ns;
	corrections->missed_busy_ns += busy_ns - state_ns[STATE_BUSY];
	corrections->wakeups += (double)thread->voluntary_switches;
	correction->busy_scale = scale_to(busy_ns, state_ns[STATE_BUSY]);
	correction->rest_scale = scale_to(present_ns - cpu_ns, present_ns - on_cpu_ns);
	if (busy_ns > BACKGROUND_SHARE * present_ns && state_ns[STATE_SPINNING] < busy_ns)
		correction->background = false;
}

/* The true CPU time over the sampled; 0 if the two cannot be compared. */
static double measure_cpu_scale(const struct view *view, const struct weights *weights)
{
	const struct profile *profile = view->profile;
	double cpu_ns = 0;
	double sampled_ns = 0;

	if (!view->whole_run || view->filters_samples ||
	    weights->wall_ns < 0.99 * (double)profile->run.wall_ns)
		return 0;
	for (size_t i = 0; i < profile->threads.count; i++) {
		cpu_ns += true_cpu_ns(weights, i);
		sampled_ns += sampled_cpu_ns(weights, i);
	}
	double scale = share_of(cpu_ns, sampled_ns);

	return scale < CREDIBLE_FACTOR && scale > 1 / CREDIBLE_FACTOR ? scale : 0;
}

/* Adds up, for each thread, the time for which it is being joined while in a sleep or in I/O. */
static void measure_joined_ns(const struct view *view, double *joined_ns)
{
	const struct profile *profile = view->profile;
	struct cursor cursor;

	for (cursor_open(&cursor, view); cursor_next(&cursor);) {
		FOR_EACH (sample, &cursor.samples) {
			int32_t object = cursor_activity(&cursor, sample)->object;

			if (sample->awaited < 0 || object < 0 ||
			    object_family(profile, object) != FAMILY_JOIN)
				continue;
			const index_list *joined = &profile->thread_sets.items[sample->awaited];
			const struct sample *other =
				joined->count == 1 ? cursor_find(&cursor, joined->items[0]) : NULL;
			enum wait_reason reason =
				other ? cursor_activity(&cursor, other)->reason : REASON_NONE;

			if (reason == REASON_SLEEP || reason == REASON_IO)
				joined_ns[other->thread] += cursor.duration_ns;
		}
	}
	cursor_close(&cursor);
}

/*
 * A pool is needed although each thread does little if together they do much, as in a long queue,
 * or if the program waits for one of them to finish its sleeps or I/O.
 */
static void find_background_threads(struct corrections *corrections, const struct view *view,
				    const struct weights *weights)
{
	const struct profile *profile = view->profile;
	double *joined_ns = xcalloc(profile->threads.count, sizeof(*joined_ns));
	struct {
		double working_ns, longest_life_ns;
		bool joined;
	} *pools = xcalloc(profile->groups.count, sizeof(*pools));

	measure_joined_ns(view, joined_ns);
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct thread_weight *weight = &weights->threads[i];
		int32_t group = profile->threads.items[i].group;

		if (group < 0)
			continue;
		pools[group].working_ns += weight->working_ns;
		pools[group].longest_life_ns =
			fmax(pools[group].longest_life_ns, weight->present_ns);
		pools[group].joined |= joined_ns[i] > weight->present_ns / 2;
	}
	for (int32_t i = 0; i < (int32_t)profile->threads.count; i++) {
		int32_t group = profile->threads.items[i].group;
		bool needed =
			group >= 0 &&
			(pools[group].joined ||
			 pools[group].working_ns > BUSY_POOL_SHARE * pools[group].longest_life_ns);

		corrections->threads[i].background = thread_is_background(weights, i) && !needed;
	}
	free(pools);
	free(joined_ns);
}

void corrections_measure(struct corrections *corrections, const struct view *view,
			 const struct weights *weights)
{
	const struct profile *profile = view->profile;

	*corrections = (struct corrections){
		.threads = xcalloc(profile->threads.count, sizeof(*corrections->threads)),
		.longest_wait_ns = xcalloc(profile->objects.count, sizeof(double)),
	};
	find_longest_waits(corrections, profile);
	for (size_t i = 0; i < profile->threads.count; i++)
		corrections->threads[i].busy_scale = corrections->threads[i].rest_scale = 1;
	find_background_threads(corrections, view, weights);
	double cpu_scale = measure_cpu_scale(view, weights);

	if (cpu_scale == 0)
		return;
	double spin_scale = measure_spin_scale(view, weights, cpu_scale);
	double *unclocked_ns = measure_unclocked_ns(view);

	for (size_t i = 0; i < profile->threads.count; i++)
		if (true_cpu_ns(weights, i) > 0)
			correct_thread(corrections, weights, i,
				       true_busy_ns(weights, i, spin_scale, unclocked_ns[i]));
	free(unclocked_ns);
}

void corrections_free(struct corrections *corrections)
{
	free(corrections->threads);
	free(corrections->longest_wait_ns);
}
