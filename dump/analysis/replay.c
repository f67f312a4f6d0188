#include "dump/analysis/replay.h"

#include "dump/analysis/machine.h"

#include <math.h>
#include <stdlib.h>

#define MAX_DEPTH 4096

/* Meeting at every sampled barrier would add up the noise of waits shorter than a snapshot. */
#define SHORT_WAITS_PER_MEETING 32

struct clock {
	double now_ns, step_ns; /* `step_ns` is its advance in this snapshot */
	double meeting_ns;      /* when the others reach the barrier that it is late for */
	size_t advanced_in, late_in;
	int short_waits;
	bool joining;
	bool following; /* it has nothing to do, and keeps up with those that have */
};

/* The latest clock, and the longest step, of a thread set. */
struct set_clock {
	double now_ns, step_ns;
	double waiter_ns; /* the latest clock of those that wait for it at a barrier */
	size_t advanced_in;
	bool advancing;
};

struct replay {
	const struct weights *weights;
	const struct object_table *objects;
	const struct scenario *scenario;
	struct cursor cursor;
	struct clock *clocks;
	struct set_clock *sets;
	index_list barriers; /* the sets that are awaited at one in this snapshot */
	index_list present;  /* in the last snapshot */
	bool *shared;        /* for 1 + each function: has it run beside other threads? */
	double cpus;
	double cpu_ns;     /* when the CPUs can have finished all the work so far */
	double horizon_ns; /* the latest of all clocks */
	double exited_ns;  /* the latest of threads that are gone */
	int depth;
};

static const struct clock *advance(struct replay *replay, const struct sample *sample,
				   bool awaited);

static double factor_of(const struct replay *replay, const struct sample *sample)
{
	return replay->scenario->factors ? replay->scenario->factors[sample->activity] : 1;
}

/* NULL if the threads are unknown, or lead back to this set. */
static struct set_clock *advance_set(struct replay *replay, int32_t index)
{
	const struct cursor *cursor = &replay->cursor;

	if (index < 0 || replay->sets[index].advancing || replay->depth > MAX_DEPTH)
		return NULL;
	struct set_clock *set = &replay->sets[index];

	if (set->advanced_in == cursor->next_snapshot)
		return set;
	*set = (struct set_clock){.advanced_in = cursor->next_snapshot, .advancing = true};
	replay->depth++;
	FOR_EACH (thread, &cursor->view->profile->thread_sets.items[index]) {
		const struct sample *member = cursor_find(cursor, *thread);
		const struct clock *clock =
			member ? advance(replay, member, true) : &replay->clocks[*thread];

		set->now_ns = fmax(set->now_ns, clock->now_ns);
		set->step_ns = fmax(set->step_ns, member ? clock->step_ns : cursor->duration_ns);
	}
	replay->depth--;
	set->advancing = false;
	return set;
}

static bool waits_are_short(const struct replay *replay, int32_t object)
{
	const struct object_row *row = &replay->objects->rows[object];

	return row->contended > 0 && row->wait_ns / row->contended < replay->cursor.duration_ns / 2;
}

/* How long a wait for other threads lasts in this snapshot. */
static double wait_step_ns(struct replay *replay, const struct sample *sample, struct clock *clock)
{
	const struct profile *profile = replay->weights->profile;
	int32_t object = cursor_activity(&replay->cursor, sample)->object;
	enum wait_family family = object < 0 ? FAMILY_JOIN : object_family(profile, object);
	struct set_clock *set = advance_set(replay, sample->awaited);

	clock->joining = family == FAMILY_JOIN;
	if (!set)
		return replay->cursor.duration_ns;
	if (family == FAMILY_LOCK)
		return set->step_ns;
	if (family == FAMILY_BARRIER && (!waits_are_short(replay, object) ||
					 ++clock->short_waits % SHORT_WAITS_PER_MEETING == 0)) {
		if (set->waiter_ns == 0)
			VECTOR_PUSH(&replay->barriers, sample->awaited);
		set->waiter_ns = fmax(set->waiter_ns, clock->now_ns);
	}
	return fmax(0, set->now_ns - clock->now_ns);
}

static double work_step_ns(const struct replay *replay, const struct sample *sample)
{
	const struct cursor *cursor = &replay->cursor;
	const struct scenario *scenario = replay->scenario;
	int32_t on_cpu = cursor->counts[STATE_BUSY] + cursor->counts[STATE_SPINNING];
	double step_ns = cursor->duration_ns * factor_of(replay, sample);

	/* Waiting for the program's own threads to leave a CPU is covered by replay.cpu_ns. */
	if (cursor_activity(cursor, sample)->state == STATE_READY && on_cpu >= replay->cpus)
		return 0;
	if (scenario->spread && scenario->spread[sample->thread] &&
	    cursor->end_ns > scenario->spread_from_ns && cursor->start_ns < scenario->spread_to_ns)
		return step_ns / fmax(1, replay->cpus);
	return step_ns;
}

static bool only_follows(const struct replay *replay, const struct sample *sample, bool awaited)
{
	const struct profile *profile = replay->weights->profile;
	const struct activity *activity = cursor_activity(&replay->cursor, sample);

	if (activity->reason == REASON_NONE || awaited)
		return false;
	if (activity_is_idle(profile, activity))
		return sample->awaited < 0 && sample->awaited != AWAITED_HANDOFF;
	if (activity->object >= 0 && object_family(profile, activity->object) != FAMILY_SIGNAL)
		return false;
	return thread_is_background(replay->weights, sample->thread) ||
	       activity->reason == REASON_REQUEST || sample->awaited <= AWAITED_TIMEOUT;
}

static const struct clock *advance(struct replay *replay, const struct sample *sample, bool awaited)
{
	const struct cursor *cursor = &replay->cursor;
	const struct activity *activity = cursor_activity(cursor, sample);
	struct clock *clock = &replay->clocks[sample->thread];

	if (clock->advanced_in == cursor->next_snapshot && !(awaited && clock->following))
		return clock;
	clock->advanced_in = cursor->next_snapshot;
	clock->following = only_follows(replay, sample, awaited);
	clock->step_ns = 0;
	if (activity->reason == REASON_NONE)
		clock->step_ns = work_step_ns(replay, sample);
	else if (clock->following || factor_of(replay, sample) == 0)
		return clock;
	else if (sample_awaits_thread(cursor, sample))
		clock->step_ns = wait_step_ns(replay, sample, clock);
	else
		clock->step_ns = cursor->duration_ns * factor_of(replay, sample);
	clock->now_ns += clock->step_ns;
	return clock;
}

static void note_exits(struct replay *replay)
{
	FOR_EACH (thread, &replay->present)
		if (!cursor_find(&replay->cursor, *thread))
			replay->exited_ns = fmax(replay->exited_ns, replay->clocks[*thread].now_ns);
	replay->present.count = 0;
	FOR_EACH (sample, &replay->cursor.samples)
		VECTOR_PUSH(&replay->present, sample->thread);
}

static bool *shared_flag(const struct replay *replay, const struct sample *sample)
{
	const struct profile *profile = replay->weights->profile;
	const struct activity *activity = cursor_activity(&replay->cursor, sample);

	return &replay->shared[1 + location_function(profile, activity_culprit(profile, activity))];
}

/*
 * Adds the orderings that left no wait to be seen: a thread starts after what came before it, a
 * join ends after the threads that have exited, and a new serial phase starts after everything.
 */
static void add_unseen_orderings(struct replay *replay, size_t previous_snapshot)
{
	const struct cursor *cursor = &replay->cursor;
	const struct sample *worker = NULL;
	int engaged = 0;

	FOR_EACH (sample, &cursor->samples) {
		const struct activity *activity = cursor_activity(cursor, sample);
		struct clock *clock = &replay->clocks[sample->thread];

		if (clock->advanced_in != previous_snapshot || previous_snapshot == 0)
			clock->now_ns = replay->horizon_ns;
		if (clock->joining && activity->reason == REASON_NONE) {
			clock->now_ns =
				fmax(clock->now_ns, fmax(replay->exited_ns, replay->cpu_ns));
			clock->joining = false;
		}
		if (activity->reason == REASON_NONE)
			worker = sample;
		engaged += activity->reason == REASON_NONE ||
			   (!activity_is_idle(cursor->view->profile, activity) &&
			    !only_follows(replay, sample, false));
	}
	if (engaged == 1 && worker && !*shared_flag(replay, worker))
		replay->clocks[worker->thread].now_ns = replay->horizon_ns;
	if (engaged > 1)
		FOR_EACH (sample, &cursor->samples)
			*shared_flag(replay, sample) = true;
}

/* However fast the stragglers become, they leave a barrier no sooner than the others arrive. */
static void hold_meetings(struct replay *replay)
{
	const struct cursor *cursor = &replay->cursor;

	FOR_EACH (set, &replay->barriers) {
		FOR_EACH (thread, &cursor->view->profile->thread_sets.items[*set]) {
			struct clock *clock = &replay->clocks[*thread];

			clock->meeting_ns = fmax(clock->meeting_ns, replay->sets[*set].waiter_ns);
		}
	}
	replay->barriers.count = 0;
}

/* A straggler has met the others once nobody waits for it at a barrier. */
static void end_meetings(struct replay *replay)
{
	const struct cursor *cursor = &replay->cursor;
	const struct profile *profile = cursor->view->profile;
	int32_t last_set = PROFILE_NONE;

	FOR_EACH (sample, &cursor->samples) {
		int32_t object = cursor_activity(cursor, sample)->object;

		if (object < 0 || sample->awaited < 0 || sample->awaited == last_set ||
		    object_family(profile, object) != FAMILY_BARRIER)
			continue;
		last_set = sample->awaited;
		FOR_EACH (thread, &profile->thread_sets.items[last_set])
			replay->clocks[*thread].late_in = cursor->next_snapshot;
	}
	FOR_EACH (sample, &cursor->samples) {
		struct clock *clock = &replay->clocks[sample->thread];

		if (clock->late_in != cursor->next_snapshot)
			clock->now_ns = fmax(clock->now_ns, clock->meeting_ns);
	}
}

static void advance_all(struct replay *replay)
{
	const struct cursor *cursor = &replay->cursor;
	double earliest_ns = INFINITY;
	double latest_ns = -1;
	double work_ns = 0;

	FOR_EACH (sample, &cursor->samples)
		advance(replay, sample, false);
	FOR_EACH (sample, &cursor->samples) {
		const struct clock *clock = &replay->clocks[sample->thread];
		const struct activity *activity = cursor_activity(cursor, sample);

		if (clock->following)
			continue;
		if (activity->reason == REASON_NONE || factor_of(replay, sample) == 0)
			earliest_ns = fmin(earliest_ns, clock->now_ns - clock->step_ns);
		latest_ns = fmax(latest_ns, clock->now_ns);
		if (activity->state == STATE_BUSY)
			work_ns += cursor->duration_ns * factor_of(replay, sample);
	}
	if (work_ns > 0)
		replay->cpu_ns = fmax(replay->cpu_ns, earliest_ns) + work_ns / replay->cpus;
	if (latest_ns < 0)
		latest_ns = replay->horizon_ns + cursor->duration_ns;
	replay->horizon_ns = fmax(replay->horizon_ns, fmax(latest_ns, replay->cpu_ns));
	FOR_EACH (sample, &cursor->samples) {
		struct clock *clock = &replay->clocks[sample->thread];

		if (clock->following)
			clock->now_ns = fmax(clock->now_ns, latest_ns);
	}
}

double replay_length_ns(const struct view *view, const struct weights *weights,
			const struct object_table *objects, const struct scenario *scenario)
{
	const struct profile *profile = view->profile;
	struct replay replay = {
		.weights = weights,
		.objects = objects,
		.scenario = scenario,
		.clocks = xcalloc(profile->threads.count, sizeof(*replay.clocks)),
		.sets = xcalloc(profile->thread_sets.count, sizeof(*replay.sets)),
		.shared = xcalloc(1 + profile->functions.count, sizeof(*replay.shared)),
		.cpus = usable_cpus(profile),
	};
	size_t previous_snapshot = 0;

	for (cursor_open(&replay.cursor, view); cursor_next(&replay.cursor);) {
		note_exits(&replay);
		add_unseen_orderings(&replay, previous_snapshot);
		end_meetings(&replay);
		advance_all(&replay);
		hold_meetings(&replay);
		previous_snapshot = replay.cursor.next_snapshot;
	}
	cursor_close(&replay.cursor);
	free(replay.clocks);
	free(replay.sets);
	free(replay.shared);
	free(replay.barriers.items);
	free(replay.present.items);
	return replay.horizon_ns;
}
