#include "dump/model/1-run/stances.h"

#include <stdlib.h>

void stances_open(struct stances *stances, const struct survey *survey, const struct crews *crews,
		  const struct roles *roles, const struct load *load)
{
	*stances = (struct stances){
		survey, crews, roles,
		.readings = xcalloc(survey->profile->threads.count, sizeof(struct reading))};
	cursor_open(&stances->cursor, survey->view);
	scheduler_open(&stances->scheduler, &stances->cursor, load);
}

void stances_close(struct stances *stances)
{
	scheduler_close(&stances->scheduler);
	cursor_close(&stances->cursor);
	free(stances->readings);
}

static void take(struct reading *reading, enum stance stance, enum cause cause)
{
	reading->stance = stance;
	reading->cause = cause;
}

static bool is_crowded(const struct stances *stances)
{
	return stances->cpus_taken || stances->scheduler.throttled;
}

static void read_ready(struct stances *stances, const struct sample *sample,
		       struct reading *reading)
{
	if (is_crowded(stances))
		take(reading, STANCE_CROWDED, CAUSE_NO_CPU);
	else if (scheduler_confines(&stances->scheduler, sample))
		take(reading, STANCE_STALLED, CAUSE_BINDING);
	else
		take(reading, STANCE_STALLED, CAUSE_NO_CPU);
}

/* Signals are waited for as locks are if the stack says so, or if peers pass them round. */
static bool acts_as_lock(const struct stances *stances, const struct object *object,
			 const struct reading *reading)
{
	enum wait_family family = object_kind_family(object->kind);

	if (family != FAMILY_SIGNAL)
		return family == FAMILY_LOCK;
	if (object->futex_lock || object->kind == KIND_OMP_ORDERED ||
	    object->kind == KIND_OMP_DOACROSS)
		return true;
	return reading->supplier == reading->crew &&
	       stances->roles->of_crew[reading->crew].takes_turns;
}

/* Version 1 does not say who is at the other end of a pipe. In a tree, it is mostly a member. */
static bool may_await_process(const struct profile *profile, const struct activity *activity)
{
	return profile->version == 1 && profile->processes.count > 1 &&
	       activity_is_at_pipe(profile, activity);
}

static void read_kernel_wait(struct stances *stances, const struct sample *sample,
			     struct reading *reading)
{
	const struct profile *profile = stances->survey->profile;
	const struct activity *activity = cursor_activity(&stances->cursor, sample);

	if (activity->reason == REASON_UNKNOWN)
		activity = &profile->activities.items[stances->survey->likes[sample->activity]];
	const struct role_in_run *role = &stances->roles->of_crew[reading->crew];
	bool in_midst = stances->roles->in_midst[sample->activity];
	/* A helper that only listens to a server keeps nobody from anything. */
	bool awaits_reply = activity->direction == DIRECTION_REPLY && !role->dozes;
	bool may_queue = (in_midst && activity->target < 0) ||
			 (activity->reason == REASON_IO && reading->supplier == reading->crew);

	if (activity->reason == REASON_HIDDEN_LOCK || (may_queue && role->takes_turns)) {
		take(reading, STANCE_LOCKED_OUT, CAUSE_CONTENTION);
		reading->lock =
			lock_in_function(profile, stances->roles->waits_in[sample->activity]);
	} else if (activity->reason == REASON_CHILD) {
		take(reading, STANCE_OFF, NO_CAUSE);
	} else if (activity->reason == REASON_SLEEP && role->dozes) {
		take(reading, STANCE_OFF, NO_CAUSE);
		reading->dozes = true;
	} else if (activity->reason == REASON_SLEEP) {
		take(reading, STANCE_DELAYED, CAUSE_SLEEP);
	} else if (reading->supplier >= 0 || may_await_process(profile, activity)) {
		take(reading, STANCE_STARVED, CAUSE_STARVATION);
	} else if ((activity->reason == REASON_REQUEST && !in_midst && !awaits_reply) ||
		   activity->reason == REASON_STOPPED) {
		take(reading, STANCE_IDLE, CAUSE_IDLE);
	} else {
		take(reading, STANCE_DELAYED, CAUSE_IO);
	}
}

static void read_wait_for_threads(struct stances *stances, const struct sample *sample,
				  struct reading *reading)
{
	const struct activity *activity = cursor_activity(&stances->cursor, sample);
	bool at_barrier =
		object_family(stances->survey->profile, activity->object) == FAMILY_BARRIER;
	bool among_peers =
		reading->supplier == reading->crew || (at_barrier && reading->supplier < 0);
	enum cause cause = among_peers || at_barrier ? CAUSE_IMBALANCE : CAUSE_STARVATION;
	bool is_over = sample->awaited == AWAITED_HANDOFF ||
		       !sample_awaits_thread(&stances->cursor, sample);

	if (is_over && activity->state == STATE_READY && is_crowded(stances)) {
		read_ready(stances, sample, reading);
		return;
	}
	if (!is_over && sample->awaited <= AWAITED_TIMEOUT && !at_barrier) {
		take(reading, STANCE_OFF, NO_CAUSE);
		reading->dozes = sample->awaited == AWAITED_TIMEOUT;
		return;
	}
	/* Threads that share a CPU wait for each other although their work is even. */
	if (scheduler_confines(&stances->scheduler, sample))
		cause = CAUSE_BINDING;
	take(reading, is_over ? STANCE_WAKING : among_peers ? STANCE_EARLY : STANCE_STARVED, cause);
}

bool sample_pays_for_waste(const struct cursor *cursor, const struct sample *sample)
{
	const struct activity *activity = cursor_activity(cursor, sample);
	/* These last as long as what they wait for, if that is seen. */
	bool follows = activity_is_idle(cursor->view->profile, activity) || activity->target >= 0;

	return activity->goes_with_waste && (!follows || sample->awaited < 0);
}

/* Such a wait is part of what each piece of work costs. */
static void delay_by_waste(const struct stances *stances, const struct sample *sample,
			   struct reading *reading)
{
	const struct profile *profile = stances->survey->profile;
	const struct activity *activity = cursor_activity(&stances->cursor, sample);

	if (reading->stance == STANCE_CROWDED || !sample_pays_for_waste(&stances->cursor, sample))
		return;
	take(reading, STANCE_DELAYED, cause_of_waste(profile->wastes.items[activity->waste].kind));
	reading->lock = reading->supplier = PROFILE_NONE;
}

static struct reading read_sample(struct stances *stances, const struct sample *sample)
{
	const struct profile *profile = stances->survey->profile;
	const struct activity *activity = cursor_activity(&stances->cursor, sample);
	const struct object *object =
		activity->object < 0 ? NULL : &profile->objects.items[activity->object];
	struct reading reading = {
		crew_of(stances->crews, sample, stances->cursor.start_ns),
		STANCE_WORKING,
		NO_CAUSE,
		PROFILE_NONE,
		ROOT_UNKNOWN,
		awaited_crew(stances->crews, &stances->cursor, sample),
		false,
	};

	if (activity_runs(activity))
		return reading;
	if (!object && activity->state == STATE_READY) {
		read_ready(stances, sample, &reading);
	} else if (!object) {
		read_kernel_wait(stances, sample, &reading);
	} else if (activity_is_idle(profile, activity)) {
		take(&reading, STANCE_OFF, NO_CAUSE);
	} else if (object->kind == KIND_POLL && activity->state == STATE_BLOCKED &&
		   stances->roles->of_crew[reading.crew].dozes) {
		take(&reading, STANCE_OFF, NO_CAUSE);
		reading.dozes = true;
	} else if (object_kind_is_mpi(object->kind)) {
		take(&reading, STANCE_DELAYED,
		     object->kind == KIND_MPI_WAIT ? CAUSE_STARVATION : CAUSE_IMBALANCE);
	} else if (acts_as_lock(stances, object, &reading)) {
		take(&reading, STANCE_LOCKED_OUT, CAUSE_CONTENTION);
		reading.lock = activity->object;
	} else {
		read_wait_for_threads(stances, sample, &reading);
	}
	delay_by_waste(stances, sample, &reading);
	return reading;
}

static struct reading *reading_of(const struct stances *stances, int32_t thread)
{
	int32_t place = thread < 0 ? 0 : stances->cursor.places[thread];

	return place ? &stances->readings[place - 1] : NULL;
}

static struct reading *first_awaited(const struct stances *stances, const struct sample *sample)
{
	const struct profile *profile = stances->survey->profile;

	return sample->awaited >= 0 && profile->thread_sets.items[sample->awaited].count > 0
		       ? reading_of(stances, profile->thread_sets.items[sample->awaited].items[0])
		       : NULL;
}

/* A thread behind a lock is kept back by whatever keeps the last holder of the chain. */
static void follow_holders(struct stances *stances, const struct sample *sample,
			   struct reading *reading)
{
	const struct sample *samples = stances->cursor.samples.items;
	const int longest_chain = 16;
	int32_t lock = reading->lock;
	struct reading *holder = NULL;

	if (cursor_activity(&stances->cursor, sample)->state == STATE_READY &&
	    is_crowded(stances) && !sample_awaits_thread(&stances->cursor, sample)) {
		read_ready(stances, sample, reading);
		return;
	}
	for (int link = 0; link < longest_chain; link++) {
		holder = first_awaited(stances, sample);
		if (!holder || holder->lock < 0)
			break;
		lock = holder->lock;
		sample = &samples[holder - stances->readings];
	}
	/* In a cycle, each thread keeps to its own lock. */
	if (holder && holder->lock >= 0)
		return;
	reading->lock = lock;
	if (!holder) {
		reading->holder = sample->awaited == AWAITED_HANDOFF ? ROOT_HANDOFF : ROOT_UNKNOWN;
		return;
	}
	reading->holder = (int32_t)(holder - stances->readings);
	if (holder->stance == STANCE_CROWDED || holder->stance == STANCE_STARVED) {
		take(reading, holder->stance, holder->cause);
		reading->holder = ROOT_UNKNOWN;
		reading->supplier = holder->supplier;
	} else if (holder->dozes || holder->stance == STANCE_IDLE) {
		take(holder, STANCE_DELAYED, holder->dozes ? CAUSE_SLEEP : CAUSE_IO);
	}
}

static void note_locked_out_supplier(const struct stances *stances, const struct sample *sample,
				     struct reading *reading)
{
	const struct reading *awaited = first_awaited(stances, sample);

	if (awaited && awaited->stance == STANCE_LOCKED_OUT)
		reading->holder = (int32_t)(awaited - stances->readings);
}

/* With nothing else going on, a wait that holds the first thread up is what takes the time. */
static bool engage_last_resort(struct stances *stances)
{
	const struct sample *sample = cursor_find(&stances->cursor, 0);
	const struct sample *samples = stances->cursor.samples.items;

	if (!sample)
		return false;
	for (size_t link = 0; link < stances->cursor.samples.count; link++) {
		struct reading *awaited = first_awaited(stances, sample);

		if (!awaited)
			break;
		sample = &samples[awaited - stances->readings];
	}
	struct reading *reading = &stances->readings[sample - samples];
	const struct activity *activity = cursor_activity(&stances->cursor, sample);

	if (reading->dozes && activity->object < 0)
		take(reading, STANCE_DELAYED, CAUSE_SLEEP);
	else if (activity->direction == DIRECTION_REPLY ||
		 (reading->stance == STANCE_STARVED && activity->object < 0 &&
		  reading->supplier < 0))
		take(reading, STANCE_DELAYED, CAUSE_IO);
	else if (reading->stance == STANCE_STARVED || reading->stance == STANCE_EARLY)
		reading->stance = STANCE_WAKING;
	return is_engaged(reading->stance);
}

/* They would be done waiting if they and the threads that they wait for all had CPUs. */
static void crowd_out_pollers(struct stances *stances)
{
	const struct cursor *cursor = &stances->cursor;

	for (size_t i = 0; i < cursor->samples.count; i++)
		if (stances->readings[i].stance == STANCE_EARLY ||
		    (stances->readings[i].stance == STANCE_STARVED &&
		     stances->readings[i].supplier < 0))
			if (cursor_activity(cursor, &cursor->samples.items[i])->state !=
			    STATE_BLOCKED)
				take(&stances->readings[i], STANCE_CROWDED, CAUSE_NO_CPU);
}

bool stances_next(struct stances *stances)
{
	const struct profile *profile = stances->survey->profile;
	struct cursor *cursor = &stances->cursor;
	size_t cpus = profile->machine.allowed.count;
	size_t engaged = 0;
	size_t meeting = 0;
	bool polls = false;
	bool awaits_work = false;
	bool listens = false;

	if (!cursor_next(cursor))
		return false;
	scheduler_advance(&stances->scheduler);
	stances->cpus_taken =
		(size_t)cursor_running(cursor) + (size_t)cursor->counts[STATE_SPINNING] >= cpus;
	stances->awaits_outside = false;
	for (size_t i = 0; i < cursor->samples.count; i++)
		stances->readings[i] = read_sample(stances, &cursor->samples.items[i]);
	for (size_t i = 0; i < cursor->samples.count; i++) {
		const struct activity *activity =
			cursor_activity(cursor, &cursor->samples.items[i]);
		struct reading *reading = &stances->readings[i];
		bool may_poll =
			activity->object >= 0 &&
			!object_kind_never_spins(profile->objects.items[activity->object].kind);

		if (reading->stance == STANCE_LOCKED_OUT)
			follow_holders(stances, &cursor->samples.items[i], reading);
		else if (reading->stance == STANCE_EARLY || reading->stance == STANCE_STARVED)
			note_locked_out_supplier(stances, &cursor->samples.items[i], reading);
		engaged += is_engaged(reading->stance);
		meeting += may_poll && !is_engaged(reading->stance) &&
			   activity->state != STATE_BLOCKED;
		polls |= may_poll;
		listens |= activity->direction == DIRECTION_REPLY;
		awaits_work |= activity->object >= 0 &&
			       object_family(profile, activity->object) == FAMILY_SIGNAL;
		stances->awaits_outside |=
			reading->stance == STANCE_IDLE && activity->direction != DIRECTION_REPLY;
	}
	stances->oversubscribed = polls && engaged + meeting > cpus;
	if (stances->oversubscribed && stances->cpus_taken)
		crowd_out_pollers(stances);
	if (engaged == 0 && !stances->awaits_outside)
		stances->awaits_outside = !engage_last_resort(stances) && (awaits_work || listens);
	return true;
}
