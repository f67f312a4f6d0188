/*
 * CPU time in the calls that take, release and signal wrapped objects. A mutex and the conditions
 * or semaphores that are used with it are a queue, whose jobs may be too small, or wake a herd.
 */
#include "dump/analysis/ranking.h"
#include "dump/model/0-recognize/inspection.h"

#include <math.h>
#include <stdlib.h>

#define LOCK_CALLS                                                                                 \
	"*pthread_mutex_|mtx_*|__lll_lock_wait|__lll_lock_wake|lll_mutex_*|*pthread_spin_"         \
	"|" OPENMP_LOCK_CALLS
#define SIGNAL_CALLS                                                                               \
	"*pthread_cond_|cnd_*|sem_post|sem_wait|__new_sem_*|std::condition_variable::notify_*"
#define FUTURE_CALLS "std::__future_base*|std::packaged_task*|std::promise*|std::future*"

/* An object's counts. Those of a queue are at its mutex, or else at its only object. */
struct usage {
	double acquisitions, contended;
	double futile;
	int32_t head; /* of its queue */

	/* At a head. */
	double signal_waits, relocks, futile_in_all;
	double call_ns, held_ns, work_ns;
	double brief_wait_ns, wait_ns;
	int32_t signal;    /* the one with the most waits, or none */
	int32_t last_user; /* 1 + a thread */
	int32_t waste;     /* or none */
	double share;      /* of its calls, that are waste */
	bool takes_waits;
};

struct search {
	struct inspection *inspection;
	struct profile *profile;
	struct usage *usages; /* for each object */
	int32_t *used_in;     /* for each function, 1 + the object that is most contended there */
	int32_t busiest;      /* the mutex that has nearly all the contention, or none */
	int32_t *heads;       /* for each activity, the queue whose calls it is in, or none */
};

static enum object_kind kind_of(const struct search *search, int32_t object)
{
	return search->profile->objects.items[object].kind;
}

static bool is_mutex(const struct search *search, int32_t object)
{
	const struct object *lock = &search->profile->objects.items[object];

	return !lock->known && !lock->sampled_only &&
	       (lock->kind == KIND_MUTEX || lock->kind == KIND_SPINLOCK ||
		lock->kind == KIND_OMP_CRITICAL || lock->kind == KIND_OMP_ATOMIC ||
		lock->kind == KIND_OMP_LOCK);
}

static bool is_signal(const struct search *search, int32_t object)
{
	return kind_of(search, object) == KIND_CONDITION ||
	       kind_of(search, object) == KIND_SEMAPHORE;
}

static void add_counts(struct search *search)
{
	FOR_EACH (stage, &search->profile->stages) {
		FOR_EACH (site, &stage->sites) {
			search->usages[site->object].acquisitions += (double)site->acquisitions;
			search->usages[site->object].contended += (double)site->contended;
		}
		FOR_EACH (row, &stage->futile_wakeups)
			search->usages[row->object].futile += (double)row->count;
	}
}

/* A mutex comes before any other object. */
static double rank_of(const struct search *search, int32_t object)
{
	if (object < 0)
		return -INFINITY;
	return is_mutex(search, object) ? search->usages[object].contended
					: -1 / (1 + search->usages[object].contended);
}

static void find_users(struct search *search)
{
	const struct profile *profile = search->profile;
	double contended = 0;

	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			int32_t function = location_function(profile, site->location);

			if (function >= 0 &&
			    (is_mutex(search, site->object) || is_signal(search, site->object)) &&
			    rank_of(search, site->object) >
				    rank_of(search, search->used_in[function] - 1))
				search->used_in[function] = 1 + site->object;
		}
	}
	for (int32_t object = 0; object < (int32_t)profile->objects.count; object++) {
		search->usages[object].head = object;
		search->usages[object].signal = search->usages[object].waste = PROFILE_NONE;
		if (!is_mutex(search, object))
			continue;
		contended += search->usages[object].contended;
		if (rank_of(search, object) > rank_of(search, search->busiest))
			search->busiest = object;
	}
	if (rank_of(search, search->busiest) < NEARLY_ALL * contended)
		search->busiest = PROFILE_NONE;
}

static void add_wait_lengths(struct usage *head, const struct waits *waits)
{
	for (int bucket = 0; bucket < WAIT_BUCKETS; bucket++) {
		double end_ns = ldexp(1, WAIT_FIRST_BUCKET_BITS + bucket);

		head->wait_ns += end_ns * (double)waits->counts[bucket];
		head->brief_wait_ns += end_ns <= 2 * LONGEST_WAKEUP_NS
					       ? end_ns * (double)waits->counts[bucket]
					       : 0;
	}
}

/* Without a mutex, a queue is a semaphore for its jobs and one for its room, passed as often. */
static void pair_semaphores(struct search *search)
{
	struct usage *usages = search->usages;
	index_list heads = {0};

	for (int32_t object = 0; object < (int32_t)search->profile->objects.count; object++) {
		struct usage *own = &usages[object];

		if (kind_of(search, object) != KIND_SEMAPHORE || own->head != object ||
		    own->contended < MANY_PIECES)
			continue;
		FOR_EACH (head, &heads)
			if (fabs(usages[*head].acquisitions - own->acquisitions) <
			    SLIGHT * own->acquisitions)
				own->head = *head;
		if (own->head == object)
			VECTOR_PUSH(&heads, object);
	}
	free(heads.items);
}

static void form_queues(struct search *search)
{
	const struct profile *profile = search->profile;
	struct usage *usages = search->usages;

	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			int32_t function = location_function(profile, site->location);

			if (function >= 0 && is_signal(search, site->object) &&
			    is_mutex(search, search->used_in[function] - 1))
				usages[site->object].head = search->used_in[function] - 1;
		}
	}
	pair_semaphores(search);
	for (int32_t object = 0; object < (int32_t)profile->objects.count; object++) {
		struct usage *head = &usages[usages[object].head];

		if (!is_signal(search, object))
			continue;
		head->signal_waits += usages[object].contended;
		head->futile_in_all += usages[object].futile;
		head->relocks +=
			kind_of(search, object) == KIND_CONDITION ? usages[object].acquisitions : 0;
		if (head->signal < 0 || usages[object].contended > usages[head->signal].contended)
			head->signal = object;
	}
	FOR_EACH (stage, &profile->stages)
		FOR_EACH (waits, &stage->waits)
			add_wait_lengths(&usages[usages[waits->object].head], waits);
}

static bool signals(const struct search *search, int32_t activity)
{
	return find_call(search->inspection, activity, SIGNAL_CALLS) >= 0;
}

/* An unlock leaves no site, and a function that only ends a section has none of its own. */
static int32_t find_head(const struct search *search, int32_t index)
{
	const struct inspection *inspection = search->inspection;
	bool is_signalling = signals(search, index);
	/* A signal may itself wait, for those that the last one woke to leave the condition. */
	bool is_held_up =
		is_signalling && activity_at(inspection, index)->reason == REASON_HIDDEN_LOCK;

	if (!is_unclaimed_run(inspection, index) && !is_held_up)
		return PROFILE_NONE;
	int32_t function = culprit_of(inspection, index);
	int32_t object = function < 0 ? PROFILE_NONE : search->used_in[function] - 1;
	/* A wrapper may be the first to touch the lock, and then waits for its line in libc's
	 * place. */
	bool fetches_lock = activity_at(inspection, index)->state == STATE_WASTING &&
			    find_call(inspection, index, "[qprof]") >= 0;

	if (is_signalling || fetches_lock || find_call(inspection, index, LOCK_CALLS) >= 0)
		object = object < 0 ? search->busiest : object;
	else if (!activity_is_overhead(search->profile, activity_at(inspection, index)))
		return PROFILE_NONE;
	if (object < 0 || (is_signalling && search->usages[search->usages[object].head].signal < 0))
		return PROFILE_NONE;
	return search->usages[object].head;
}

/* A queue's work is that of the threads which wait at it. */
static void add_work(struct search *search, int32_t thread)
{
	const struct life *life = &search->inspection->survey.lives[thread];
	double work_ns = 0;

	FOR_EACH (habit, &life->habits)
		if (activity_runs(activity_at(search->inspection, habit->activity)) &&
		    search->heads[habit->activity] < 0)
			work_ns += habit->time_ns;
	FOR_EACH (habit, &life->habits) {
		int32_t object = activity_at(search->inspection, habit->activity)->object;
		int32_t head =
			object < 0 ? search->heads[habit->activity] : search->usages[object].head;

		if (head >= 0 && search->usages[head].last_user != 1 + thread) {
			search->usages[head].last_user = 1 + thread;
			search->usages[head].work_ns += work_ns;
		}
	}
}

static void add_times(struct search *search)
{
	const struct profile *profile = search->profile;

	FOR_EACH_ACTIVITY (index, search->inspection) {
		const struct activity *activity = activity_at(search->inspection, index);
		int32_t head = search->heads[index] = find_head(search, index);

		if (head >= 0 && !activity_is_overhead(profile, activity) &&
		    !signals(search, index))
			search->usages[head].call_ns += search->inspection->time_ns[index];
		if (head >= 0 || !activity_runs(activity))
			continue;
		FOR_EACH_HELD (held, profile, activity->context)
			search->usages[profile->contexts.items[held].index].held_ns +=
				search->inspection->time_ns[index];
	}
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		add_work(search, thread);
}

static int32_t find_broadcast(const struct search *search, int32_t head)
{
	tally_list places = {0};

	FOR_EACH (stage, &search->profile->stages)
		FOR_EACH (row, &stage->futile_wakeups)
			if (search->usages[row->object].head == head)
				tally_add(&places, row->location, (double)row->count);
	return tally_close(&places);
}

/* The line that spends the most on waking others is the one that hands the jobs out. */
static int32_t find_submission(const struct search *search, int32_t head)
{
	tally_list places = {0};

	FOR_EACH_ACTIVITY (index, search->inspection)
		if (search->heads[index] == head)
			tally_add(&places,
				  activity_culprit(search->profile,
						   activity_at(search->inspection, index)),
				  search->inspection->time_ns[index] *
					  (signals(search, index) ? 1 : SLIGHT));
	return tally_close(&places);
}

static void judge(struct search *search, int32_t index)
{
	struct profile *profile = search->profile;
	struct usage *head = &search->usages[index];
	/* Each job takes the mutex on its way in, and on its way out. */
	double jobs = is_mutex(search, index) ? (head->acquisitions - head->relocks) / 2
					      : head->acquisitions;
	bool wakes_often = jobs >= MANY_PIECES &&
			   head->signal_waits * LOCK_SLEEP_CPU_NS > SIZEABLE * head->work_ns;
	/* A queue that is seldom empty is waited for at its mutex. */
	bool jostles = head->signal_waits >= MANY_PIECES &&
		       head->contended * LOCK_SLEEP_CPU_NS > SIZEABLE * head->work_ns;
	struct waste waste = {WASTE_CONTENTION, .object = index, .function = PROFILE_NONE};

	head->share = 1;
	if (wakes_often && head->futile_in_all > MAJORITY * head->signal_waits) {
		waste.object = head->signal;
		waste.origin = (struct waste_origin){
			FORM_HERD, find_broadcast(search, index), head->futile_in_all,
			.left = 1 - fmin(1, head->futile_in_all / head->signal_waits)};
	} else if ((wakes_often || jostles) && head->work_ns < jobs * LOCK_SLEEP_CPU_NS &&
		   head->held_ns < MAJORITY * head->work_ns) {
		waste.kind = WASTE_GRANULARITY;
		waste.origin = (struct waste_origin){FORM_JOBS, find_submission(search, index),
						     jobs, .work_ns = head->work_ns};
	} else if (is_mutex(search, index) && head->call_ns > 0 &&
		   head->contended * LOCK_SLEEP_CPU_NS > SIZEABLE * head->call_ns) {
		head->share = fmax(0, 1 - head->acquisitions * FREE_LOCK_NS / head->call_ns);
	} else {
		return;
	}
	if (waste.origin.form)
		waste.function = location_function(profile, waste.origin.location);
	waste.name = profile->objects.items[waste.object].name;
	head->waste = profile_add_waste(profile, waste);
	head->takes_waits = waste.origin.form && head->brief_wait_ns > MAJORITY * head->wait_ns;
}

/* What a contended lock guards moves from cache to cache with it. */
static int32_t lock_over_sharing(const struct search *search, const struct activity *activity)
{
	if ((activity->state != STATE_WASTING && activity->line != LINE_PASSED) ||
	    activity->context < 0)
		return PROFILE_NONE;
	int32_t held = search->profile->contexts.items[activity->context].held;

	return held < 0 ? PROFILE_NONE : search->profile->contexts.items[held].index;
}

static void claim_activities(struct search *search)
{
	FOR_EACH_ACTIVITY (index, search->inspection) {
		const struct activity *activity = activity_at(search->inspection, index);
		int32_t object = search->heads[index] >= 0 ? search->heads[index]
				 : activity->object >= 0   ? activity->object
							   : lock_over_sharing(search, activity);
		const struct usage *head =
			object < 0 ? NULL : &search->usages[search->usages[object].head];

		if (!head || head->waste < 0 || (activity->object >= 0 && !head->takes_waits))
			continue;
		/* Splitting a lock leaves as many signals. */
		if (search->profile->wastes.items[head->waste].origin.form ||
		    !signals(search, index))
			claim(search->inspection, index, head->waste, head->share);
	}
}

/* A future is made and fulfilled once for each job, however large. */
static void claim_futures(const struct search *search, int32_t waste)
{
	FOR_EACH_ACTIVITY (index, search->inspection)
		if (activity_runs(activity_at(search->inspection, index)) &&
		    find_call(search->inspection, index, FUTURE_CALLS) >= 0)
			claim(search->inspection, index, waste, 1);
}

void recognize_lock_calls(struct inspection *inspection)
{
	struct profile *profile = inspection->profile;
	struct search search = {
		inspection,
		profile,
		xcalloc(profile->objects.count, sizeof(struct usage)),
		xcalloc(profile->functions.count, sizeof(int32_t)),
		PROFILE_NONE,
		xcalloc(profile->activities.count, sizeof(int32_t)),
	};

	add_counts(&search);
	find_users(&search);
	form_queues(&search);
	add_times(&search);
	for (int32_t object = 0; object < (int32_t)profile->objects.count; object++)
		if (search.usages[object].head == object)
			judge(&search, object);
	claim_activities(&search);
	FOR_EACH (waste, &profile->wastes)
		if (waste->origin.form == FORM_JOBS)
			claim_futures(&search, (int32_t)(waste - profile->wastes.items));
	free(search.usages);
	free(search.used_in);
	free(search.heads);
}
