/* Suspects among the waits: for locks, for peers, for the kernel and for a CPU. */
#include "dump/analysis/ranking.h"
#include "dump/model/2-ledger/ledger.h"
#include "dump/model/3-suspects/inquest.h"
#include "dump/profile/library_calls.h"

#include <math.h>
#include <stdlib.h>

static struct suspect *suspect_lock(struct inquest *inquest, int32_t lock)
{
	const struct profile *profile = inquest->run->profile;
	struct suspect *suspect = suspect_for(inquest, CAUSE_CONTENTION, REMEDY_USUAL,
					      lock_object(profile, lock), lock);

	if (suspect->edits.count == 0)
		VECTOR_PUSH(&suspect->edits, {EDIT_SCALE_LOCK, lock, 0});
	if (suspect->object < 0)
		suspect->function = lock - lock_in_function(profile, 0);
	return suspect;
}

static bool selects_lock(const struct model_run *run, int32_t lock)
{
	return lock_object(run->profile, lock) < 0 || run->view->objects[lock];
}

/*
 * Readers that overlap can shut a writer out. Letting it in first is the fix, and then each wait
 * still lasts a hold. Returns the share of the waiting that would be left, or 0 for another fault.
 */
static double share_left_by_readers(const struct model_run *run, int32_t lock, double wait_ns)
{
	double shared_ns = 0, exclusive_ns = 0, acquisitions = 0, contended = 0;

	FOR_EACH_EXACT_STAGE (stage, run->view) {
		FOR_EACH (holds, &stage->holds) {
			shared_ns += holds->object == lock ? (double)holds->shared_ns : 0;
			exclusive_ns += holds->object == lock ? (double)holds->exclusive_ns : 0;
		}
		FOR_EACH (site, &stage->sites) {
			acquisitions += site->object == lock ? (double)site->acquisitions : 0;
			contended += site->object == lock ? (double)site->contended : 0;
		}
	}
	double left = share_of(contended * share_of(shared_ns, acquisitions), wait_ns);
	double users = (double)run->profile->threads.count;

	return shared_ns > run->survey.wall_ns * MAJORITY && exclusive_ns * users < wait_ns &&
			       left < MAJORITY
		       ? left
		       : 0;
}

/* The waiter is then the place to look, since no one reader is to blame. */
static void suspect_starved_writer(struct inquest *inquest, struct suspect *suspect)
{
	const struct model_run *run = inquest->run;
	double wait_ns = 0;

	FOR_EACH (clue, &suspect->clues)
		wait_ns += clue->time_ns;
	suspect->edits.items[0].amount = share_left_by_readers(run, suspect->object, wait_ns);
	if (suspect->edits.items[0].amount == 0)
		return;
	suspect->remedy = REMEDY_PREFER_WRITERS;
	suspect->clues.count = 0;
	FOR_EACH (entry, &run->entries)
		if (entry->key.lock == suspect->object)
			VECTOR_PUSH(&suspect->clues,
				    {(int32_t)(entry - run->entries.items), entry->seen_ns});
}

static void suspect_locks(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	FOR_EACH (loss, &run->losses) {
		if (loss->key.cause != CAUSE_CONTENTION || loss_goes_with_waste(run, loss) ||
		    !selects_lock(run, loss->key.subject))
			continue;
		struct suspect *suspect = suspect_lock(inquest, loss->key.subject);

		VECTOR_PUSH(&suspect->clues, {loss->key.root, loss->wait_ns});
		suspect->lost_ns += loss->unused_ns;
		suspect->wall_ns += loss->wall_ns;
	}
	FOR_EACH (phase, &run->phases) {
		FOR_EACH (station, &phase->stations) {
			if (!selects_lock(run, station->lock) ||
			    station->wait_ns > SIZEABLE * station->occupied_ns)
				continue;
			struct suspect *suspect = suspect_lock(inquest, station->lock);

			/* Who holds it says more than a few waits do. */
			FOR_EACH (hold, &station->holds)
				VECTOR_PUSH(&suspect->clues,
					    {hold->entry, SIZEABLE * hold->time_ns});
			suspect->wall_ns += station->occupied_ns;
		}
	}
	FOR_EACH (suspect, &inquest->suspects)
		if (suspect->object >= 0 &&
		    run->profile->objects.items[suspect->object].kind == KIND_RWLOCK)
			suspect_starved_writer(inquest, suspect);
}

/* The contended lock that the entry holds, or none. */
static int32_t contended_lock_over(const struct model_run *run, const struct entry *entry)
{
	const struct phase *phase = &run->phases.items[entry->key.phase];

	FOR_EACH_HELD (held, run->profile, entry_activity(run, entry)->context) {
		int32_t lock = run->profile->contexts.items[held].index;
		int32_t place = station_of(phase, lock);

		if (place >= 0 && phase->stations.items[place].wait_ns >
					  SIZEABLE * phase->stations.items[place].occupied_ns)
			return lock;
	}
	return PROFILE_NONE;
}

static void suspect_delay(struct inquest *inquest, const struct entry *entry)
{
	const struct model_run *run = inquest->run;
	int32_t object = entry_activity(run, entry)->object;
	int32_t function = object < 0 ? run->roles.waits_in[entry->key.activity] : PROFILE_NONE;
	int32_t lock = contended_lock_over(run, entry);

	if (lock >= 0) {
		VECTOR_PUSH(&suspect_lock(inquest, lock)->unblocking,
			    {EDIT_SCALE, (int32_t)(entry - run->entries.items), 0});
		return;
	}
	struct suspect *suspect =
		suspect_for(inquest, entry->key.cause, REMEDY_USUAL, object, function);

	suspect->function = function;
	suspect_take(inquest, suspect, entry, EDIT_SCALE, 0);
}

/* What would not be there with a thread for each CPU: spinning, waking, and starting inner teams.
 */
bool comes_of_oversubscription(const struct model_run *run, const struct entry *entry)
{
	const struct activity *activity = entry_activity(run, entry);

	if (!run->phases.items[entry->key.phase].is_oversubscribed)
		return false;
	if (entry->key.stance == STANCE_WORKING)
		return activity_forks_team(run->profile, activity);
	return entry->key.cause == CAUSE_OVERSUBSCRIPTION || entry->key.stance == STANCE_WAKING ||
	       (activity->state == STATE_SPINNING && entry->key.stance != STANCE_DELAYED);
}

/* The samples of a process that is watched from outside do not fall on ticks. */
static bool may_hide_work(const struct model_run *run, const struct entry *entry)
{
	const struct activity *activity = entry_activity(run, entry);
	const struct object *object =
		activity->object < 0 ? NULL : &run->profile->objects.items[activity->object];

	return activity->state == STATE_SPINNING && object && object->sampled_only &&
	       !object->estimated;
}

static void suspect_entry(struct inquest *inquest, const struct entry *entry)
{
	const struct model_run *run = inquest->run;
	enum cause cause = entry->key.cause;
	enum remedy remedy = REMEDY_USUAL;
	int32_t object = PROFILE_NONE;
	double factor = 0;

	if (comes_of_oversubscription(run, entry)) {
		cause = CAUSE_OVERSUBSCRIPTION;
		factor = may_hide_work(run, entry) ? UNSEEN_WORK_SHARE : 0;
	} else if (entry->key.stance == STANCE_DELAYED) {
		suspect_delay(inquest, entry);
		return;
	} else if (entry->key.stance == STANCE_WAKING && cause != CAUSE_BINDING) {
		object = entry_activity(run, entry)->object;
		remedy = REMEDY_WAKE_LESS;
	} else if (entry->key.stance == STANCE_STALLED && cause == CAUSE_NO_CPU) {
		factor = 1 - run->denied_share;
	} else if (cause != CAUSE_BINDING) {
		return;
	}
	struct suspect *suspect = suspect_for(inquest, cause, remedy, object, PROFILE_NONE);

	/* A crowd queues for the CPUs wherever it works, but loses them where it spins. */
	suspect_take_with_clue(inquest, suspect, entry, EDIT_SCALE, factor,
			       cause == CAUSE_OVERSUBSCRIPTION
				       ? entry->cpu_ns + SIZEABLE * entry->seen_ns
				       : entry->seen_ns);
	suspect->is_rough |= cause == CAUSE_OVERSUBSCRIPTION && factor > 0;
	if (cause == CAUSE_BINDING)
		VECTOR_PUSH(&suspect->edits, {EDIT_EVEN, entry_gang(run, entry), 1});
}

/* Is it slack of the lead's threads while one of them works? */
static bool is_imbalance(const struct model_run *run, const struct loss *loss)
{
	return loss_awaits_slow_core(run, loss) ||
	       (loss->key.cause == CAUSE_IMBALANCE && loss->key.root >= 0 &&
		run->entries.items[loss->key.root].key.stance == STANCE_WORKING);
}

/* It costs time only while other threads are at work. */
static bool is_hindrance(const struct model_run *run, const struct entry *entry)
{
	const struct waste *waste = entry_waste(run, entry);

	return entry->key.stance == STANCE_LOCKED_OUT || (waste && waste->kind != WASTE_PAGING);
}

/* Of a thread in a crew. */
struct delay {
	double hindered_ns;
	double late_ns; /* for which its peers waited for it */
};

struct delays {
	struct intern of_member;
	double *hindered_ns; /* for each crew */
};

static struct delay *delay_of(struct delays *delays, const struct entry *entry)
{
	return intern_entry(&delays->of_member, (int32_t[]){entry->key.crew, entry->key.thread},
			    2 * sizeof(int32_t));
}

static struct delays measure_delays(const struct model_run *run)
{
	struct delays delays = {INTERN_WITH(struct delay),
				xcalloc(run->crews.list.count, sizeof(double))};

	FOR_EACH (entry, &run->entries) {
		if (!is_hindrance(run, entry))
			continue;
		delay_of(&delays, entry)->hindered_ns += entry->seen_ns;
		delays.hindered_ns[entry->key.crew] += entry->seen_ns;
	}
	FOR_EACH (loss, &run->losses)
		if (is_imbalance(run, loss))
			delay_of(&delays, &run->entries.items[loss->key.root])->late_ns +=
				loss->wall_ns;
	return delays;
}

/* A thread can also be last because it fared worse than its peers at a lock or a cache line. */
static double lateness_due_to_work(const struct model_run *run, struct delays *delays,
				   const struct entry *entry)
{
	const struct delay *own = delay_of(delays, entry);
	double usual_ns = share_of(delays->hindered_ns[entry->key.crew] - own->hindered_ns,
				   run->staffs[entry->key.crew].width - 1);

	return 1 - fmin(1, share_of(fmax(0, own->hindered_ns - usual_ns), own->late_ns));
}

/*
 * For each object, the time that threads take to wake there, less that for which they wait for
 * others' work. Where that is positive, those were late because they woke late. The caller frees
 * it.
 */
static double *measure_waking(const struct model_run *run)
{
	double *waking_ns = xcalloc(run->profile->objects.count, sizeof(*waking_ns));

	FOR_EACH (entry, &run->entries)
		if (entry->key.stance == STANCE_WAKING && entry_activity(run, entry)->object >= 0)
			waking_ns[entry_activity(run, entry)->object] += entry->seen_ns;
	FOR_EACH (loss, &run->losses)
		if (is_imbalance(run, loss) && loss->key.subject >= 0)
			waking_ns[loss->key.subject] -= loss->wait_ns;
	return waking_ns;
}

/* Each barrier has its share of the unevenness; what ends in no barrier is the crew's. */
static void suspect_imbalance(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	double *slack_ns = xcalloc(run->phases.count, sizeof(*slack_ns));
	struct delays delays = measure_delays(run);
	double *waking_ns = measure_waking(run);
	bool load_limited = run_is_load_limited(run);

	FOR_EACH (loss, &run->losses)
		if (is_imbalance(run, loss) ||
		    (loss->key.cause == CAUSE_IDLE && loss->key.root >= 0 &&
		     entry_gang(run, &run->entries.items[loss->key.root]) ==
			     run->phases.items[loss->key.phase].lead))
			slack_ns[loss->key.phase] += loss->wait_ns;
	FOR_EACH (loss, &run->losses) {
		if (!is_imbalance(run, loss) || !loss_is_selected(run, loss))
			continue;
		const struct entry *root = &run->entries.items[loss->key.root];
		int32_t object = loss->key.subject;
		bool at_barrier =
			object >= 0 && object_family(run->profile, object) == FAMILY_BARRIER;

		if (crew_follows(run, root->key.crew) || (load_limited && !at_barrier))
			continue;
		struct suspect *suspect =
			loss->key.cause == CAUSE_BINDING
				? suspect_for(inquest, CAUSE_BINDING, REMEDY_EQUAL_CORES,
					      PROFILE_NONE, PROFILE_NONE)
				: suspect_for(inquest, CAUSE_IMBALANCE,
					      at_barrier && waking_ns[object] > 0 ? REMEDY_WAKE_LESS
										  : REMEDY_USUAL,
					      at_barrier ? object : PROFILE_NONE,
					      at_barrier ? PROFILE_NONE : root->key.crew);

		VECTOR_PUSH(&suspect->edits,
			    {EDIT_EVEN, entry_gang(run, root),
			     lateness_due_to_work(run, &delays, root) *
				     share_of(loss->wait_ns, slack_ns[loss->key.phase])});
		VECTOR_PUSH(&suspect->clues, {loss->key.root, loss->wait_ns});
		suspect->lost_ns += loss->unused_ns;
		suspect->wall_ns += loss->wall_ns;
	}
	free(waking_ns);
	free(slack_ns);
	free(delays.hindered_ns);
	intern_clear(&delays.of_member);
}

static void suspect_quota(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct suspect *suspect =
		suspect_for(inquest, CAUSE_NO_CPU, REMEDY_RAISE_QUOTA, PROFILE_NONE, PROFILE_NONE);

	VECTOR_PUSH(&suspect->edits,
		    {EDIT_ALLOW_CPUS, .amount = (double)run->profile->machine.allowed.count});
	suspect->lost_ns = run->throttled_ns;
	suspect->wall_ns = run->survey.wall_ns *
			   share_of(run->load.throttled_periods, fmax(1, run->load.periods));
	FOR_EACH (entry, &run->entries)
		if (entry->key.stance == STANCE_CROWDED)
			VECTOR_PUSH(&suspect->clues,
				    {(int32_t)(entry - run->entries.items), entry->seen_ns});
}

static bool is_denied_a_cpu(const struct entry *entry)
{
	return entry->key.stance == STANCE_STALLED && entry->key.cause == CAUSE_NO_CPU;
}

/* The kernel says how long it stopped them, but not which of the stalls those were. */
static void suspect_parts_quota(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct suspect *suspect = suspect_for(inquest, CAUSE_NO_CPU, REMEDY_RAISE_PARTS_QUOTA,
					      PROFILE_NONE, PROFILE_NONE);
	double stalled_ns = 0;

	FOR_EACH (entry, &run->entries)
		stalled_ns += is_denied_a_cpu(entry) ? entry->time_ns : 0;
	suspect->lost_ns = fmin(stalled_ns, run->load.parts_throttled_ns);
	FOR_EACH (entry, &run->entries) {
		int32_t index = (int32_t)(entry - run->entries.items);
		double share = share_of(suspect->lost_ns, stalled_ns);

		if (!is_denied_a_cpu(entry) || !entry_is_selected(run, entry))
			continue;
		VECTOR_PUSH(&suspect->edits, {EDIT_SCALE, index, 1 - share});
		VECTOR_PUSH(&suspect->clues, {index, entry->seen_ns});
		suspect->wall_ns += share * entry->seen_ns / run->staffs[entry->key.crew].width;
	}
}

void suspect_waits(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	suspect_locks(inquest);
	FOR_EACH (entry, &run->entries) {
		if (entry_is_selected(run, entry) && !entry_goes_with_waste(run, entry))
			suspect_entry(inquest, entry);
		if (entry->key.stance == STANCE_LOCKED_OUT && selects_lock(run, entry->key.lock) &&
		    entry_activity(run, entry)->state != STATE_SPINNING)
			suspect_lock(inquest, entry->key.lock)->cost_ns += entry->cpu_ns;
	}
	suspect_imbalance(inquest);
	if (run->throttled_ns > 0)
		suspect_quota(inquest);
	if (run->load.parts_throttled_ns > 0)
		suspect_parts_quota(inquest);
}
