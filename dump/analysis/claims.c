#include "dump/analysis/claims.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A thread that works for less than this share of its time, lately or in all, mostly dozes. */
#define DOZING_SHARE 0.25
#define LATELY_NS 100e6

/* A thread that serves requests works at least this many times as much as a housekeeper. */
#define HOUSEKEEPER_FACTOR 2

/* A team that is too large is still so while it sleeps for this long, as between two phases. */
#define CROWD_LULL_NS 5000000

struct claimant {
	double worked_ns, present_ns; /* so far */
	double recent_share;          /* of its time that it was busy */
	size_t awaited_in;            /* the last snapshot in which it was the root of a wait */
	const struct activity *last_signal_wait; /* or NULL */
};

void claimer_open(struct claimer *claimer, const struct view *view, const struct weights *weights,
		  const struct corrections *corrections, const struct load *load)
{
	*claimer = (struct claimer){
		.weights = weights,
		.corrections = corrections,
		.group_busy_in = xcalloc(view->profile->groups.count, sizeof(size_t)),
		.threads = xcalloc(view->profile->threads.count, sizeof(*claimer->threads)),
	};
	cursor_open(&claimer->cursor, view);
	chains_open(&claimer->chains, &claimer->cursor);
	scheduler_open(&claimer->scheduler, &claimer->cursor, load);
}

void claimer_close(struct claimer *claimer)
{
	scheduler_close(&claimer->scheduler);
	chains_close(&claimer->chains);
	cursor_close(&claimer->cursor);
	queues_free(&claimer->queues);
	free(claimer->claims.items);
	free(claimer->threads);
	free(claimer->group_busy_in);
}

/* A pool that is woken only to be shut down has not been kept from anything. */
static bool has_work_ahead(const struct claimer *claimer, int32_t thread, int32_t object)
{
	const struct thread_weight *all = &claimer->weights->threads[thread];
	const struct claimant *so_far = &claimer->threads[thread];
	double ahead_ns = all->present_ns - so_far->present_ns;
	double least_share = fmin(BACKGROUND_SHARE, share_of(all->working_ns, all->present_ns) / 2);

	if (claimer->corrections->threads[thread].background)
		return false;
	return all->working_ns - so_far->worked_ns > least_share * ahead_ns ||
	       ahead_ns > 2 * claimer->corrections->longest_wait_ns[object];
}

/* More threads than CPUs do no harm unless some of them spin. */
static bool is_oversubscribed(const struct claimer *claimer)
{
	return claimer->spinners > 0 && claimer->cursor.start_ns < claimer->crowded_until_ns;
}

/* On a machine with room, the time that a woken thread takes to run is part of its wait. */
static bool lacks_cpu(struct claimer *claimer, const struct sample *sample)
{
	const struct cursor *cursor = &claimer->cursor;
	const struct activity *activity = cursor_activity(cursor, sample);

	if (activity->state != STATE_READY || sample_awaits_thread(cursor, sample))
		return false;
	return activity->object < 0 || claimer->scheduler.throttled || claimer->scheduler.crowded ||
	       is_oversubscribed(claimer) || scheduler_confines(&claimer->scheduler, sample);
}

static struct fault fault_of_ready(struct claimer *claimer, const struct sample *sample)
{
	const struct cursor *cursor = &claimer->cursor;
	int32_t on_cpu = cursor->counts[STATE_BUSY] + cursor->counts[STATE_SPINNING];
	bool cpus_taken = (size_t)on_cpu >= claimer->weights->profile->machine.allowed.count;
	struct fault fault = {CAUSE_NO_CPU, PROFILE_NONE, PROFILE_NONE};

	if (claimer->scheduler.throttled && !cpus_taken)
		fault.detail = DETAIL_QUOTA;
	else if (scheduler_confines(&claimer->scheduler, sample))
		fault.cause = CAUSE_BINDING;
	else if (is_oversubscribed(claimer))
		fault.cause = CAUSE_OVERSUBSCRIPTION;
	return fault;
}

static void claim_for_itself(struct claimer *claimer, const struct sample *sample,
			     struct fault fault)
{
	VECTOR_PUSH(&claimer->claims, {fault, 1, sample->thread, sample->activity,
				       view_selects(claimer->cursor.view, sample), false, false});
}

static struct fault fault_of_wait(const struct profile *profile, int32_t object)
{
	enum wait_family family = object_family(profile, object);
	enum cause cause = family == FAMILY_BARRIER ? CAUSE_IMBALANCE : CAUSE_STARVATION;

	if (family == FAMILY_LOCK || profile->objects.items[object].futex_lock)
		cause = CAUSE_CONTENTION;
	return (struct fault){cause, object, PROFILE_NONE};
}

static bool holds_where_wanted(const struct profile *profile, const struct activity *holder,
			       const struct activity *waiter)
{
	FOR_EACH_HELD (held, profile, holder->context) {
		const struct context *frame = &profile->contexts.items[held];

		if (frame->index == waiter->object)
			return location_function(profile, frame->site) ==
			       location_function(profile, waiter->site);
	}
	return false;
}

/* Threads of one pool that wait at the same place use it as a lock or a barrier, not as a queue. */
static bool waits_like(const struct claimer *claimer, int32_t root, int32_t waiter,
		       const struct activity *wait)
{
	const struct thread *threads = claimer->weights->profile->threads.items;
	const struct activity *own = claimer->threads[root].last_signal_wait;

	return own && own->object == wait->object && own->site == wait->site &&
	       threads[root].group == threads[waiter].group;
}

/* Fills in what depends on the thread at the root of the chain. */
static void trace_to_thread(struct claimer *claimer, struct claim *claim, int32_t waiter,
			    const struct activity *last_wait)
{
	const struct cursor *cursor = &claimer->cursor;
	const struct sample *sample = cursor_find(cursor, claim->root_thread);
	const struct activity *activity = cursor_activity(cursor, sample);

	claim->root_activity = sample->activity;
	claim->reportable |= view_selects(cursor->view, sample);
	if (lacks_cpu(claimer, sample))
		claim->fault = fault_of_ready(claimer, sample);
	else if (object_family(cursor->view->profile, last_wait->object) == FAMILY_LOCK)
		claim->among_peers = holds_where_wanted(cursor->view->profile, activity, last_wait);
	else if (claim->fault.cause == CAUSE_STARVATION && activity->reason == REASON_REQUEST)
		claim->fault = (struct fault){CAUSE_IDLE, PROFILE_NONE, PROFILE_NONE};
	else if (claim->fault.cause != CAUSE_IMBALANCE)
		claim->among_peers = waits_like(claimer, sample->thread, waiter, last_wait);
}

/* Nothing tells who ends a polling loop. If only one thread works, that work is what to fix. */
static bool polls_beside_serial_work(const struct claimer *claimer, const struct root *root,
				     const struct activity *wait)
{
	return root->thread == ROOT_UNKNOWN &&
	       claimer->cursor.counts[STATE_BUSY] + claimer->ready == 1 &&
	       claimer->weights->profile->objects.items[wait->object].kind == KIND_POLL;
}

static void claim_for_queue(struct claimer *claimer, const struct queue *queue)
{
	const struct cursor *cursor = &claimer->cursor;
	const struct profile *profile = cursor->view->profile;
	const struct activity *waiter = cursor_activity(cursor, &queue->sample);
	struct roots roots = chains_follow(&claimer->chains, &queue->sample);

	FOR_EACH (root, &roots) {
		if (root->thread >= 0)
			claimer->threads[root->thread].awaited_in = cursor->next_snapshot;
		if (activity_is_idle(profile, waiter))
			continue;
		/* A cycle has no last wait. */
		const struct activity *last_wait =
			root->cause < 0 || root->thread == ROOT_DEADLOCK
				? waiter
				: &profile->activities.items[root->cause];
		struct claim claim = {
			.fault = fault_of_wait(profile, last_wait->object),
			.threads = queue->count * root->share,
			.root_thread = root->thread,
			.root_activity = root->thread,
			.reportable = view_selects(cursor->view, &queue->sample),
			.chained = last_wait->object != waiter->object,
		};
		bool unanswered = root->thread == ROOT_TIMEOUT || root->thread == ROOT_NOBODY;
		bool locked = object_family(profile, last_wait->object) == FAMILY_LOCK;

		if (polls_beside_serial_work(claimer, root, last_wait))
			continue;
		if (root->thread >= 0)
			trace_to_thread(claimer, &claim, queue->sample.thread, last_wait);
		else if (root->thread == ROOT_DEADLOCK || (root->thread == ROOT_EXITED && locked))
			claim.fault.detail = DETAIL_STUCK;
		else if (unanswered && claim.fault.cause == CAUSE_STARVATION)
			continue;
		VECTOR_PUSH(&claimer->claims, claim);
	}
}

/* Threads that share a CPU take turns, so each waits for the others though their work is even. */
static void sort_waiter(struct claimer *claimer, const struct sample *sample)
{
	const struct profile *profile = claimer->weights->profile;
	const struct activity *activity = cursor_activity(&claimer->cursor, sample);
	enum wait_family family =
		activity->object < 0 ? FAMILY_JOIN : object_family(profile, activity->object);
	struct fault fault = {CAUSE_BINDING, PROFILE_NONE, PROFILE_NONE};
	bool polls = family == FAMILY_SIGNAL && !object_sleeps_in_kernel(profile, activity->object);

	if (family == FAMILY_SIGNAL)
		claimer->threads[sample->thread].last_signal_wait = activity;
	if (family == FAMILY_SIGNAL && !(polls && is_oversubscribed(claimer)) &&
	    !has_work_ahead(claimer, sample->thread, activity->object))
		return;
	if ((family == FAMILY_BARRIER || family == FAMILY_SIGNAL) &&
	    scheduler_confines(&claimer->scheduler, sample)) {
		claim_for_itself(claimer, sample, fault);
	} else if ((family == FAMILY_BARRIER || polls) && activity->state != STATE_BLOCKED &&
		   is_oversubscribed(claimer)) {
		fault.cause = CAUSE_OVERSUBSCRIPTION;
		claim_for_itself(claimer, sample, fault);
	} else {
		queues_add(&claimer->queues, &claimer->cursor, sample);
	}
}

static void claim_for_waiters(struct claimer *claimer)
{
	const struct cursor *cursor = &claimer->cursor;

	claimer->queues.list.count = 0;
	FOR_EACH (sample, &cursor->samples) {
		const struct activity *activity = cursor_activity(cursor, sample);

		if (activity->state == STATE_BUSY)
			continue;
		if (lacks_cpu(claimer, sample)) {
			struct fault fault = fault_of_ready(claimer, sample);

			claim_for_itself(claimer, sample, fault);
			claimer->ready += fault.cause == CAUSE_NO_CPU;
		} else if (activity->object >= 0 || sample_awaits_thread(cursor, sample)) {
			sort_waiter(claimer, sample);
		}
	}
	FOR_EACH (queue, &claimer->queues.list)
		claim_for_queue(claimer, queue);
}

/* The other end is taken to be the process that works, which then gets the blame as serial. */
static bool waits_on_inner_pipe(const struct claimer *claimer, const struct sample *sample)
{
	const struct profile *profile = claimer->weights->profile;
	int32_t target = cursor_activity(&claimer->cursor, sample)->target;

	return target >= 0 && strncmp(profile->targets.items[target], "pipe", 4) == 0 &&
	       claimer->busy_process >= 0 &&
	       claimer->busy_process != profile->threads.items[sample->thread].process;
}

/*
 * A monitor, or a pool that polls for work, is not what keeps a busy thread's CPUs empty. Nor does
 * a server's housekeeper keep it from its next request.
 */
static bool dozes_beside_work(const struct claimer *claimer, int32_t thread, enum cause cause)
{
	const struct thread_weight *all = &claimer->weights->threads[thread];
	double share = share_of(all->working_ns, all->present_ns) *
		       claimer->corrections->threads[thread].busy_scale;
	int32_t group = claimer->weights->profile->threads.items[thread].group;

	if (cause == CAUSE_SLEEP && share < DOZING_SHARE &&
	    claimer->server_work_ns > HOUSEKEEPER_FACTOR * all->working_ns)
		return true;
	return (cause == CAUSE_SLEEP || cause == CAUSE_IDLE) &&
	       claimer->cursor.counts[STATE_BUSY] > 0 && group >= 0 &&
	       claimer->group_busy_in[group] != claimer->cursor.next_snapshot &&
	       fmin(share, claimer->threads[thread].recent_share) < DOZING_SHARE;
}

static bool goes_unnoticed(const struct claimer *claimer, int32_t thread, enum cause cause)
{
	return claimer->threads[thread].awaited_in != claimer->cursor.next_snapshot &&
	       (claimer->corrections->threads[thread].background ||
		dozes_beside_work(claimer, thread, cause));
}

static void claim_for_sleepers(struct claimer *claimer, bool in_background)
{
	const struct cursor *cursor = &claimer->cursor;
	const struct profile *profile = cursor->view->profile;

	FOR_EACH (sample, &cursor->samples) {
		const struct activity *activity = cursor_activity(cursor, sample);
		struct fault fault = {cause_in_kernel(activity), PROFILE_NONE, PROFILE_NONE};

		if (fault.cause == CAUSE_COUNT || waits_on_inner_pipe(claimer, sample) ||
		    (!in_background && goes_unnoticed(claimer, sample->thread, fault.cause)))
			continue;
		/* An OpenMP runtime's own sleeps, as it starts a team that is too large. */
		if (fault.cause == CAUSE_CONTENTION && is_oversubscribed(claimer))
			fault.cause = CAUSE_OVERSUBSCRIPTION;
		else if (fault.cause != CAUSE_IDLE)
			fault.detail =
				location_function(profile, activity_culprit(profile, activity));
		claimer->progressing += fault.cause == CAUSE_IO || fault.cause == CAUSE_SLEEP;
		claim_for_itself(claimer, sample, fault);
	}
}

static bool anyone_awaits_requests(const struct cursor *cursor)
{
	FOR_EACH (sample, &cursor->samples)
		if (cursor_activity(cursor, sample)->reason == REASON_REQUEST)
			return true;
	return false;
}

static void survey_cpus(struct claimer *claimer)
{
	const struct cursor *cursor = &claimer->cursor;
	const struct profile *profile = cursor->view->profile;
	int32_t busy = 0;

	claimer->spinners = 0;
	claimer->busy_process = PROFILE_NONE;
	FOR_EACH (sample, &cursor->samples) {
		const struct activity *activity = cursor_activity(cursor, sample);
		const struct thread *thread = &profile->threads.items[sample->thread];

		if (activity->state != STATE_BLOCKED && activity->object >= 0)
			claimer->spinners += !object_sleeps_in_kernel(profile, activity->object);
		if (activity->reason == REASON_REQUEST)
			claimer->server_work_ns =
				fmax(claimer->server_work_ns,
				     claimer->weights->threads[sample->thread].working_ns);
		if (activity->state != STATE_BUSY)
			continue;
		if (busy++ == 0)
			claimer->busy_process = thread->process;
		else if (thread->process != claimer->busy_process)
			claimer->busy_process = PROFILE_NONE;
		if (thread->group >= 0)
			claimer->group_busy_in[thread->group] = cursor->next_snapshot;
	}
	if (claimer->spinners > 0 &&
	    (size_t)cursor_nominal(cursor) > profile->machine.allowed.count)
		claimer->crowded_until_ns = cursor->end_ns + CROWD_LULL_NS;
}

static void note_work(struct claimer *claimer)
{
	const struct cursor *cursor = &claimer->cursor;
	double weight = 1 - exp(-cursor->duration_ns / LATELY_NS);

	FOR_EACH (sample, &cursor->samples) {
		struct claimant *thread = &claimer->threads[sample->thread];
		const struct activity *activity = cursor_activity(cursor, sample);

		thread->present_ns += cursor->duration_ns;
		thread->worked_ns += (activity->reason == REASON_NONE) * cursor->duration_ns;
		thread->recent_share +=
			weight * ((activity->state == STATE_BUSY) - thread->recent_share);
	}
}

bool claimer_next(struct claimer *claimer)
{
	struct cursor *cursor = &claimer->cursor;

	if (!cursor_next(cursor))
		return false;
	scheduler_advance(&claimer->scheduler);
	claimer->claims.count = 0;
	claimer->ready = 0;
	claimer->progressing = cursor->counts[STATE_BUSY];
	if ((size_t)cursor->counts[STATE_BUSY] < cursor->view->profile->machine.allowed.count) {
		survey_cpus(claimer);
		claim_for_waiters(claimer);
		claim_for_sleepers(claimer, false);
	}
	claimer->only_requests = cursor->counts[STATE_BUSY] == 0 && anyone_awaits_requests(cursor);
	FOR_EACH (claim, &claimer->claims)
		claimer->only_requests &= claim->fault.cause == CAUSE_IDLE;
	if (claimer->claims.count == 0 && cursor->counts[STATE_BUSY] == 0 &&
	    !claimer->only_requests)
		claim_for_sleepers(claimer, true);
	note_work(claimer);
	return true;
}
