#include "dump/analysis/replay.h"

#include <math.h>
#include <stdlib.h>

#define MAX_DEPTH 4096

/* Meeting at every sampled barrier would add up the noise of waits shorter than a snapshot. */
#define SHORT_WAITS_PER_MEETING 32

/* Of an activity. */
struct traits {
	bool working, busy;
	bool idle;      /* a join, or an OpenMP worker between regions */
	bool committed; /* at a lock or a barrier, which it cannot do without */
	bool request;
	enum wait_family family;
	int32_t function;
};

struct clock {
	struct lanes now_ns;
	struct lanes step_ns;    /* its advance in this snapshot */
	struct lanes meeting_ns; /* when the others reach the barrier that it is late for */
	size_t advanced_in, late_in;
	int short_waits;
	bool background, joining, meeting;
	bool following; /* it has nothing to do, and keeps up with those that have */
};

/* Of a thread set, in this snapshot. */
struct set_clock {
	struct lanes now_ns, step_ns; /* the latest and the longest of its members' */
	struct lanes waiter_ns;       /* the latest clock of those that wait for it at a barrier */
	bool advancing, met;
};

struct lock_clock {
	struct lanes now_ns; /* when all its holds so far can have ended */
	size_t advanced_in;
};

struct set_place {
	size_t advanced_in, awaited_in;
	size_t index; /* in replay.set_clocks */
};

struct replay {
	const struct analysis *analysis;
	const struct scenarios *scenarios;
	struct cursor cursor;
	size_t previous_snapshot;
	struct traits *traits;
	struct clock *clocks;
	struct set_place *sets;
	VECTOR(struct set_clock) set_clocks;
	index_list barriers;  /* the sets that are met at one in this snapshot */
	index_list followers; /* threads, in this snapshot */
	index_list present;   /* threads, in the last snapshot */
	bool *shared;         /* for 1 + each function: has it run beside other threads? */
	struct lanes earliest_ns, latest_ns, work_ns; /* of the threads in this snapshot */
	struct lanes cpu_ns;     /* when the CPUs can have finished all the work so far */
	struct lanes horizon_ns; /* the latest of all clocks */
	struct lanes exited_ns;  /* the latest of threads that are gone */
	struct lock_clock *locks;
	struct lanes locked_ns; /* the latest of their clocks */
	int depth;
};

static const struct clock *advance(struct replay *replay, const struct sample *sample,
				   bool awaited);

static struct set_clock advance_members(struct replay *replay, const index_list *members)
{
	struct set_clock set = {0};
	struct lanes whole_ns = lanes_all(replay->cursor.duration_ns);

	replay->depth++;
	FOR_EACH (thread, members) {
		const struct sample *member = cursor_find(&replay->cursor, *thread);
		const struct clock *clock =
			member ? advance(replay, member, true) : &replay->clocks[*thread];

		lanes_raise(&set.now_ns, &clock->now_ns);
		lanes_raise(&set.step_ns, member ? &clock->step_ns : &whole_ns);
	}
	replay->depth--;
	return set;
}

/* NULL if the threads are unknown, or lead back to this set. It lasts until the next call. */
static struct set_clock *advance_set(struct replay *replay, int32_t index)
{
	if (index < 0 || replay->depth > MAX_DEPTH)
		return NULL;
	struct set_place *place = &replay->sets[index];

	if (place->advanced_in != replay->cursor.next_snapshot) {
		place->advanced_in = replay->cursor.next_snapshot;
		place->index = replay->set_clocks.count;
		VECTOR_PUSH(&replay->set_clocks, {.advancing = true});
		struct set_clock set = advance_members(
			replay, &replay->analysis->profile->thread_sets.items[index]);

		replay->set_clocks.items[place->index] = set;
	}
	return replay->set_clocks.items[place->index].advancing
		       ? NULL
		       : &replay->set_clocks.items[place->index];
}

static void meet_at_barrier(struct replay *replay, const struct sample *sample,
			    struct set_clock *set)
{
	const struct object_row *row =
		&replay->analysis->objects.rows[cursor_activity(&replay->cursor, sample)->object];
	struct clock *clock = &replay->clocks[sample->thread];
	bool short_waits = 2 * row->wait_ns < row->contended * replay->cursor.duration_ns;

	if (short_waits && ++clock->short_waits % SHORT_WAITS_PER_MEETING != 0)
		return;
	if (!set->met)
		VECTOR_PUSH(&replay->barriers, sample->awaited);
	set->met = true;
	lanes_raise(&set->waiter_ns, &clock->now_ns);
}

/* A lock is waited for as long as it is held; anything else, until the others have got there. */
static void time_wait(struct replay *replay, const struct sample *sample, struct clock *clock)
{
	enum wait_family family = replay->traits[sample->activity].family;
	struct set_clock *set = advance_set(replay, sample->awaited);

	clock->joining = family == FAMILY_JOIN;
	if (!set)
		return;
	if (family == FAMILY_LOCK) {
		clock->step_ns = set->step_ns;
		return;
	}
	if (family == FAMILY_BARRIER)
		meet_at_barrier(replay, sample, set);
	clock->step_ns = set->now_ns;
	lanes_raise(&clock->step_ns, &clock->now_ns);
	lanes_add(&clock->step_ns, &clock->now_ns, -1);
}

static void time_work(const struct replay *replay, const struct sample *sample, struct clock *clock)
{
	const struct cursor *cursor = &replay->cursor;
	const struct scenarios *scenarios = replay->scenarios;
	double cpus = replay->analysis->cpus;

	/* Waiting for the program's own threads to leave a CPU is covered by replay.cpu_ns. */
	if (cursor->counts[STATE_BUSY] + cursor->counts[STATE_SPINNING] >= cpus &&
	    !replay->traits[sample->activity].busy)
		clock->step_ns = lanes_all(0);
	for (int lane = 0; scenarios->spread[sample->thread] >> lane; lane++)
		if ((scenarios->spread[sample->thread] >> lane & 1) &&
		    cursor->end_ns > scenarios->spread_from_ns[lane] &&
		    cursor->start_ns < scenarios->spread_to_ns[lane])
			clock->step_ns.of[lane] /= fmax(1, cpus);
}

static bool only_follows(const struct replay *replay, const struct sample *sample)
{
	const struct traits *traits = &replay->traits[sample->activity];

	if (traits->working || traits->committed)
		return false;
	if (traits->idle)
		return sample->awaited < 0 && sample->awaited != AWAITED_HANDOFF;
	return replay->clocks[sample->thread].background || traits->request ||
	       sample->awaited <= AWAITED_TIMEOUT;
}

static double corrected_ns(const struct replay *replay, const struct sample *sample)
{
	const struct thread_correction *correction =
		&replay->analysis->ledger.corrections.threads[sample->thread];

	return replay->cursor.duration_ns * (replay->traits[sample->activity].busy
						     ? correction->busy_scale
						     : correction->rest_scale);
}

static const struct clock *advance(struct replay *replay, const struct sample *sample, bool awaited)
{
	const struct cursor *cursor = &replay->cursor;
	const struct traits *traits = &replay->traits[sample->activity];
	const struct lanes *factors = &replay->scenarios->factors[sample->activity];
	struct clock *clock = &replay->clocks[sample->thread];

	if (clock->advanced_in == cursor->next_snapshot || (clock->following && !awaited))
		return clock;
	clock->advanced_in = cursor->next_snapshot;
	clock->following = false;
	double duration_ns = corrected_ns(replay, sample);

	clock->step_ns = lanes_all(duration_ns);
	if (traits->working || traits->family == FAMILY_LOCK)
		lanes_lower(&replay->earliest_ns, &clock->now_ns);
	if (traits->working)
		time_work(replay, sample, clock);
	else if (sample_awaits_thread(cursor, sample))
		time_wait(replay, sample, clock);
	lanes_multiply(&clock->step_ns, factors);
	lanes_add(&clock->now_ns, &clock->step_ns, 1);
	lanes_raise(&replay->latest_ns, &clock->now_ns);
	lanes_lower(&replay->earliest_ns, &clock->now_ns);
	lanes_add(&replay->work_ns, factors, traits->busy * duration_ns);
	return clock;
}

static void note_exits(struct replay *replay)
{
	FOR_EACH (thread, &replay->present)
		if (!cursor_find(&replay->cursor, *thread))
			lanes_raise(&replay->exited_ns, &replay->clocks[*thread].now_ns);
	replay->present.count = 0;
}

static void mark_stragglers(struct replay *replay, int32_t set)
{
	if (set < 0 || replay->sets[set].awaited_in == replay->cursor.next_snapshot)
		return;
	replay->sets[set].awaited_in = replay->cursor.next_snapshot;
	FOR_EACH (thread, &replay->analysis->profile->thread_sets.items[set])
		replay->clocks[*thread].late_in = replay->cursor.next_snapshot;
}

/* A thread starts after what came before it, and a join ends after the threads that have exited. */
static void prepare_thread(struct replay *replay, const struct sample *sample)
{
	const struct traits *traits = &replay->traits[sample->activity];
	struct clock *clock = &replay->clocks[sample->thread];

	if (clock->advanced_in != replay->previous_snapshot)
		clock->now_ns = replay->horizon_ns;
	if (clock->joining && traits->working) {
		lanes_raise(&clock->now_ns, &replay->exited_ns);
		lanes_raise(&clock->now_ns, &replay->cpu_ns);
		lanes_raise(&clock->now_ns, &replay->locked_ns);
		clock->joining = false;
	}
	if (traits->family == FAMILY_BARRIER)
		mark_stragglers(replay, sample->awaited);
	clock->following = only_follows(replay, sample);
	if (clock->following)
		VECTOR_PUSH(&replay->followers, sample->thread);
	replay->present.items[replay->present.count++] = sample->thread;
}

/* Adds orderings that left no wait to be seen. A new serial phase starts after everything. */
static void prepare_snapshot(struct replay *replay)
{
	const struct cursor *cursor = &replay->cursor;
	int engaged = 0;

	replay->followers.count = replay->barriers.count = replay->set_clocks.count = 0;
	replay->earliest_ns = replay->horizon_ns;
	replay->latest_ns = replay->work_ns = lanes_all(0);
	note_exits(replay);
	FOR_EACH (sample, &cursor->samples) {
		prepare_thread(replay, sample);
		engaged += !replay->clocks[sample->thread].following &&
			   !replay->traits[sample->activity].idle;
	}
	FOR_EACH (sample, &cursor->samples) {
		const struct traits *traits = &replay->traits[sample->activity];
		struct clock *clock = &replay->clocks[sample->thread];

		if (clock->meeting && clock->late_in != cursor->next_snapshot) {
			lanes_raise(&clock->now_ns, &clock->meeting_ns);
			clock->meeting = false;
		}
		if (engaged > 1)
			replay->shared[1 + traits->function] = true;
		else if (traits->working && !replay->shared[1 + traits->function])
			clock->now_ns = replay->horizon_ns;
	}
}

static void advance_locks(struct replay *replay, const struct sample *sample)
{
	const struct profile *profile = replay->analysis->profile;
	const struct cursor *cursor = &replay->cursor;
	const struct clock *clock = &replay->clocks[sample->thread];

	if (clock->following)
		return;
	FOR_EACH_HELD (held, profile, cursor_activity(cursor, sample)->context) {
		int32_t object = profile->contexts.items[held].index;
		struct lock_clock *lock = &replay->locks[object];
		double share = object_serial_ns(profile, object, 1);

		/* A snapshot takes time, so it can show two holders of one lock. */
		if (share == 1 && lock->advanced_in == cursor->next_snapshot)
			continue;
		lock->advanced_in = cursor->next_snapshot;
		lanes_raise(&lock->now_ns, &replay->earliest_ns);
		lanes_add(&lock->now_ns, &clock->step_ns,
			  share * cursor->duration_ns / corrected_ns(replay, sample));
		lanes_multiply(&lock->now_ns, &replay->scenarios->exclusive);
		lanes_raise(&replay->locked_ns, &lock->now_ns);
	}
}

static void finish_snapshot(struct replay *replay)
{
	const struct cursor *cursor = &replay->cursor;

	/* However fast stragglers become, they leave a barrier no sooner than the others arrive. */
	FOR_EACH (set, &replay->barriers) {
		FOR_EACH (thread, &replay->analysis->profile->thread_sets.items[*set]) {
			lanes_raise(&replay->clocks[*thread].meeting_ns,
				    &replay->set_clocks.items[replay->sets[*set].index].waiter_ns);
			replay->clocks[*thread].meeting = true;
		}
	}
	if (cursor->counts[STATE_BUSY] > 0) {
		lanes_raise(&replay->cpu_ns, &replay->earliest_ns);
		lanes_add(&replay->cpu_ns, &replay->work_ns, 1 / replay->analysis->cpus);
	}
	if (replay->scenarios->any_exclusive)
		FOR_EACH (sample, &cursor->samples)
			advance_locks(replay, sample);
	if (replay->followers.count == cursor->samples.count)
		FOR_EACH_LANE (lane)
			replay->latest_ns.of[lane] =
				replay->horizon_ns.of[lane] + cursor->duration_ns;
	lanes_raise(&replay->horizon_ns, &replay->latest_ns);
	lanes_raise(&replay->horizon_ns, &replay->cpu_ns);
	lanes_raise(&replay->horizon_ns, &replay->locked_ns);
	FOR_EACH (thread, &replay->followers) {
		if (replay->clocks[*thread].following)
			lanes_raise(&replay->clocks[*thread].now_ns, &replay->latest_ns);
		replay->clocks[*thread].advanced_in = cursor->next_snapshot;
	}
	replay->previous_snapshot = cursor->next_snapshot;
}

static struct traits traits_of(const struct profile *profile, const struct activity *activity)
{
	enum wait_family family = activity->reason == REASON_CHILD ? FAMILY_JOIN : FAMILY_SIGNAL;

	if (activity->object >= 0)
		family = object_family(profile, activity->object);
	return (struct traits){
		.working = activity->reason == REASON_NONE,
		.busy = activity->state == STATE_BUSY,
		.idle = activity_is_idle(profile, activity),
		.committed = family == FAMILY_LOCK || family == FAMILY_BARRIER,
		.request = activity->reason == REASON_REQUEST,
		.family = family,
		.function = location_function(profile, activity_culprit(profile, activity)),
	};
}

static void replay_open(struct replay *replay, const struct analysis *analysis,
			const struct scenarios *scenarios)
{
	const struct profile *profile = analysis->profile;

	*replay = (struct replay){
		.analysis = analysis,
		.scenarios = scenarios,
		.traits = xcalloc(profile->activities.count, sizeof(*replay->traits)),
		.clocks = xcalloc(profile->threads.count, sizeof(*replay->clocks)),
		.sets = xcalloc(profile->thread_sets.count, sizeof(*replay->sets)),
		.locks = xcalloc(profile->objects.count, sizeof(*replay->locks)),
		.present.items = xcalloc(profile->threads.count, sizeof(int32_t)),
		.shared = xcalloc(1 + profile->functions.count, sizeof(*replay->shared)),
	};
	for (size_t i = 0; i < profile->activities.count; i++)
		replay->traits[i] = traits_of(profile, &profile->activities.items[i]);
	for (int32_t i = 0; i < (int32_t)profile->threads.count; i++) {
		replay->clocks[i].background = analysis->ledger.corrections.threads[i].background;
		replay->clocks[i].advanced_in = SIZE_MAX;
	}
	cursor_open(&replay->cursor, analysis->view);
}

static void replay_close(struct replay *replay)
{
	cursor_close(&replay->cursor);
	free(replay->traits);
	free(replay->clocks);
	free(replay->sets);
	free(replay->set_clocks.items);
	free(replay->barriers.items);
	free(replay->followers.items);
	free(replay->present.items);
	free(replay->shared);
	free(replay->locks);
}

struct lanes replay_wall_ns(const struct analysis *analysis, const struct scenarios *scenarios)
{
	struct lanes wall_ns = lanes_all(analysis->weights.wall_ns);
	struct replay replay;

	for (replay_open(&replay, analysis, scenarios); cursor_next(&replay.cursor);) {
		prepare_snapshot(&replay);
		FOR_EACH (sample, &replay.cursor.samples)
			advance(&replay, sample, false);
		finish_snapshot(&replay);
	}
	if (replay.horizon_ns.of[0] > 0)
		FOR_EACH_LANE (lane)
			wall_ns.of[lane] *= replay.horizon_ns.of[lane] / replay.horizon_ns.of[0];
	replay_close(&replay);
	return wall_ns;
}
