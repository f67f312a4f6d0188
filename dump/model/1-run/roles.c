#include "dump/model/1-run/roles.h"

#include "dump/analysis/ranking.h"
#include "dump/model/1-run/meetings.h"
#include "dump/model/thresholds.h"

#include <math.h>
#include <stdlib.h>

/* Wall times, but for the first four, which sum over threads. */
struct conduct {
	double seen_ns, queued_ns, slept_ns;
	double fed_ns; /* waiting for work from another crew or from outside */
	double awaited_ns;
	double active_ns, contested_ns, single_ns, stopped_ns; /* of those, how many work: 1, 0 */
	int64_t worked_until_ns, locked_out_until_ns;
	int resumptions; /* of work, after a wait for a lock */
	bool has_first_thread;

	/* In the snapshot at hand. */
	size_t snapshot, awaited_in;
	int present, working, running, queued, locked_out;
};

struct casting {
	const struct survey *survey;
	const struct crews *crews;
	struct roles roles;
	struct conduct *conducts;
	bool *may_be_in_midst; /* for each activity */
	bool *meetings;        /* for each object */
	index_list present;    /* crews, in the snapshot at hand */
};

static bool awaits_signal(const struct profile *profile, const struct activity *activity)
{
	return activity->object >= 0 && object_family(profile, activity->object) == FAMILY_SIGNAL;
}

static bool may_be_idle(const struct profile *profile, const struct activity *activity)
{
	return activity->reason == REASON_REQUEST || awaits_signal(profile, activity);
}

/* How deep in the crew's work a path branches off. */
static int32_t branching_depth(const struct path_sums *work, int32_t path)
{
	FOR_EACH_CALLER (caller, work->paths, path)
		if (work->time_ns[caller] >= SIZEABLE * work->time_ns[ROOT_PATH])
			return work->paths->nodes.items[caller].depth;
	return 0;
}

/* Of the crew's outermost wait that lasts or recurs for this share of a thread's life. */
static int32_t top_depth(const struct survey *survey, const struct crew *crew,
			 const struct path_sums *work, double span)
{
	int32_t depth = INT32_MAX;

	FOR_EACH (thread, &crew->members) {
		const struct life *life = &survey->lives[*thread];

		FOR_EACH (habit, &life->habits)
			if (may_be_idle(survey->profile, habit_activity(survey, habit)) &&
			    !lacks_stack(survey, habit->activity) &&
			    life->working_ns > SLIGHT * life->seen_ns &&
			    (double)(habit->last_ns - habit->first_ns) > span * life->seen_ns)
				depth = (int32_t)fmin(depth, branching_depth(work, habit->path));
	}
	return depth;
}

/*
 * The top of a crew's loop is the outermost wait that it comes back to throughout its work. Under
 * full load that is seldom seen, so any wait may be it if the crew takes turns at the deeper ones.
 */
static void find_waits_in_midst(struct casting *casting, const struct crew *crew,
				struct path_sums *work)
{
	const struct survey *survey = casting->survey;

	path_sums_clear(work);
	FOR_EACH (thread, &crew->members)
		FOR_EACH (habit, &survey->lives[*thread].habits)
			if (habit_activity(survey, habit)->reason == REASON_NONE)
				path_sums_add(work, habit->path, habit->time_ns);
	int32_t sure_depth = top_depth(survey, crew, work, MAJORITY);
	int32_t least_depth = top_depth(survey, crew, work, 0);

	FOR_EACH (thread, &crew->members) {
		FOR_EACH (habit, &survey->lives[*thread].habits) {
			if (habit_activity(survey, habit)->reason != REASON_REQUEST)
				continue;
			int32_t depth = branching_depth(work, habit->path);

			casting->roles.in_midst[habit->activity] |= depth > sure_depth;
			casting->may_be_in_midst[habit->activity] |= depth > least_depth;
		}
	}
}

static void confirm_waits_in_midst(struct casting *casting)
{
	const struct survey *survey = casting->survey;

	for (size_t thread = 0; thread < survey->profile->threads.count; thread++)
		if (casting->roles.of_crew[casting->crews->of_thread[thread]].takes_turns)
			FOR_EACH (habit, &survey->lives[thread].habits)
				casting->roles.in_midst[habit->activity] |=
					casting->may_be_in_midst[habit->activity] &&
					habit_activity(survey, habit)->target < 0;
}

/* A function that idle threads wait in too is a means of waiting, and says nothing of this one. */
static void find_places_of_waits(struct casting *casting)
{
	const struct profile *profile = casting->survey->profile;
	const struct paths *paths = &casting->survey->paths;
	bool *idled_in = xcalloc(profile->functions.count, sizeof(*idled_in));

	for (size_t i = 0; i < profile->activities.count; i++)
		if (profile->activities.items[i].reason == REASON_REQUEST &&
		    !casting->roles.in_midst[i])
			FOR_EACH_CALLER (caller, paths, paths->of_activity[i])
				idled_in[paths->nodes.items[caller].function] = true;
	for (size_t i = 0; i < profile->activities.count; i++) {
		int32_t *place = &casting->roles.waits_in[i];

		*place = location_function(
			profile, activity_culprit(profile, &profile->activities.items[i]));
		if (!casting->roles.in_midst[i])
			continue;
		FOR_EACH_CALLER (caller, paths, paths->of_activity[i]) {
			if (!idled_in[paths->nodes.items[caller].function]) {
				*place = paths->nodes.items[caller].function;
				break;
			}
		}
	}
	free(idled_in);
}

static void place_stackless_waits(struct roles *roles, const struct survey *survey)
{
	for (size_t i = 0; i < survey->profile->activities.count; i++) {
		roles->waits_in[i] = roles->waits_in[survey->likes[i]];
		roles->in_midst[i] = roles->in_midst[survey->likes[i]];
	}
}

int32_t awaited_crew(const struct crews *crews, const struct cursor *cursor,
		     const struct sample *sample)
{
	const index_list *set =
		sample->awaited < 0 ? NULL
				    : &cursor->view->profile->thread_sets.items[sample->awaited];

	if (!set || set->count == 0)
		return PROFILE_NONE;
	const struct sample *other = cursor_find(cursor, set->items[0]);

	return other ? crew_of(crews, other, cursor->start_ns) : crews->of_thread[set->items[0]];
}

static struct conduct *conduct_now(struct casting *casting, const struct cursor *cursor,
				   int32_t crew)
{
	struct conduct *conduct = &casting->conducts[crew];

	if (conduct->snapshot != cursor->next_snapshot) {
		conduct->snapshot = cursor->next_snapshot;
		conduct->present = conduct->working = conduct->running = 0;
		conduct->queued = conduct->locked_out = 0;
		VECTOR_PUSH(&casting->present, crew);
	}
	return conduct;
}

static void observe(struct casting *casting, const struct cursor *cursor,
		    const struct sample *sample)
{
	const struct survey *survey = casting->survey;
	const struct activity *activity = cursor_activity(cursor, sample);
	int32_t crew = crew_of(casting->crews, sample, cursor->start_ns);
	struct conduct *conduct = conduct_now(casting, cursor, crew);

	conduct->present++;
	conduct->has_first_thread |= sample->thread == 0;
	if (activity->reason == REASON_NONE) {
		conduct->working++;
		conduct->running += activity->state != STATE_READY;
		return;
	}
	int32_t awaited = awaited_crew(casting->crews, cursor, sample);
	bool locked = activity->object >= 0 &&
		      object_family(survey->profile, activity->object) == FAMILY_LOCK;
	bool idle = activity_is_idle(survey->profile, activity);

	conduct->locked_out += locked;
	conduct->slept_ns += activity->reason == REASON_SLEEP || sample->awaited == AWAITED_TIMEOUT
				     ? cursor->duration_ns
				     : 0;
	int32_t like = survey->likes[sample->activity];
	bool is_in_io = activity->reason == REASON_IO;
	bool awaits_peer =
		awaited == crew && (awaits_signal(survey->profile, activity) || is_in_io);
	bool may_queue = casting->may_be_in_midst[like] && activity->target < 0;

	conduct->queued +=
		(awaits_peer && (is_in_io || !casting->meetings[activity->object])) || may_queue;
	if (!awaits_peer && !(may_queue && casting->roles.in_midst[like]) && !locked && !idle &&
	    (awaited >= 0 || may_be_idle(survey->profile, activity)) &&
	    sample->awaited != AWAITED_TIMEOUT)
		conduct->fed_ns += cursor->duration_ns;
	/* A pool that is woken only to be shut down has not been kept from anything. */
	bool has_work = survey->lives[sample->thread].working_ns >
			SLIGHT * survey->lives[sample->thread].seen_ns;

	if (awaited >= 0 && awaited != crew && !locked && (idle || has_work) &&
	    casting->conducts[awaited].awaited_in != cursor->next_snapshot) {
		casting->conducts[awaited].awaited_in = cursor->next_snapshot;
		casting->conducts[awaited].awaited_ns += cursor->duration_ns;
	}
}

static void close_snapshot(struct casting *casting, const struct cursor *cursor)
{
	double duration_ns = cursor->duration_ns;

	FOR_EACH (crew, &casting->present) {
		struct conduct *conduct = &casting->conducts[*crew];

		casting->roles.of_crew[*crew].working_ns += duration_ns * conduct->working;
		conduct->seen_ns += duration_ns * conduct->present;
		if (conduct->working > 0) {
			conduct->resumptions +=
				conduct->locked_out_until_ns > conduct->worked_until_ns;
			conduct->worked_until_ns = cursor->end_ns;
		} else if (conduct->locked_out > 0) {
			conduct->locked_out_until_ns = cursor->end_ns;
		}
		if (conduct->present < 2 || conduct->working + conduct->queued == 0)
			continue;
		conduct->active_ns += duration_ns;
		conduct->queued_ns += duration_ns * conduct->queued;
		conduct->contested_ns += duration_ns * (conduct->queued > 0);
		conduct->single_ns += duration_ns * (conduct->queued > 0 && conduct->working > 0 &&
						     conduct->running <= 1);
		conduct->stopped_ns += duration_ns * (conduct->queued == conduct->present);
	}
	casting->present.count = 0;
}

/* Does the thread do the bulk of its crew's work, or much of it with hardly a wait? */
static bool never_queues(const struct life *life, double crews_working_ns)
{
	return life->working_ns > (1 - SIZEABLE) * crews_working_ns ||
	       (life->working_ns > MAJORITY * crews_working_ns &&
		life->working_ns > NEARLY_ALL * life->seen_ns);
}

/*
 * At a lock, several threads do the work, but one at a time. Threads whose waits had nothing to do
 * with each other would often all wait at once.
 */
static bool takes_turns(const struct casting *casting, size_t index)
{
	const struct conduct *conduct = &casting->conducts[index];
	const struct crew *crew = &casting->crews->list.items[index];
	double working_ns = casting->roles.of_crew[index].working_ns;
	double queued = share_of(conduct->queued_ns, conduct->active_ns);
	double threads = queued + share_of(working_ns, conduct->active_ns);
	double by_chance = pow(share_of(queued, threads), fmax(2, threads));

	FOR_EACH (thread, &crew->members)
		if (never_queues(&casting->survey->lives[*thread], working_ns))
			return false;
	return crew->region < 0 && conduct->contested_ns > MAJORITY * conduct->active_ns &&
	       conduct->single_ns > MAJORITY * conduct->contested_ns &&
	       conduct->stopped_ns < MAJORITY * by_chance * conduct->active_ns;
}

static int64_t end_of(const struct casting *casting, const struct crew *crew)
{
	int64_t end_ns = 0;

	FOR_EACH (member, &crew->members) {
		int64_t own_ns = casting->survey->profile->threads.items[*member].end_ns;

		end_ns = own_ns > end_ns ? own_ns : end_ns;
	}
	return end_ns;
}

/* The moments at which crews that the run surely waits for finish their work. */
typedef VECTOR(double) moment_list;

static moment_list find_finishes(const struct casting *casting, double soon_ns)
{
	moment_list finishes = {0};

	for (size_t i = 0; i < casting->crews->list.count; i++) {
		const struct conduct *conduct = &casting->conducts[i];
		const struct crew *crew = &casting->crews->list.items[i];
		double end_ns = (double)end_of(casting, crew);
		/* Work that has followed each wait for a lock follows the last one too, unseen. */
		double worked_until_ns = fmax((double)conduct->worked_until_ns,
					      conduct->resumptions >= FEWEST_SNAPSHOTS
						      ? (double)conduct->locked_out_until_ns
						      : 0);

		if (!casting->roles.of_crew[i].is_major ||
		    conduct->slept_ns > MAJORITY * conduct->seen_ns ||
		    (!conduct->has_first_thread && conduct->awaited_ns <= soon_ns))
			continue;
		/* A thread's end is known exactly, and that of its work only to a snapshot. */
		bool has_ended = !conduct->has_first_thread && end_ns > 0 &&
				 end_ns < worked_until_ns + soon_ns &&
				 end_ns < (double)casting->survey->end_ns;

		VECTOR_PUSH(&finishes,
			    has_ended ? end_ns
				      : worked_until_ns - 2 * casting->survey->snapshot_ns);
	}
	return finishes;
}

static bool ends_soon_after(const moment_list *finishes, int64_t end_ns, double soon_ns)
{
	FOR_EACH (finish_ns, finishes)
		if ((double)end_ns > *finish_ns && (double)end_ns <= *finish_ns + soon_ns)
			return true;
	return false;
}

static void cast(struct casting *casting)
{
	const struct survey *survey = casting->survey;
	double soon_ns = fmax(SLIGHT / 2 * survey->wall_ns, FEWEST_SNAPSHOTS * survey->snapshot_ns);

	for (size_t i = 0; i < casting->crews->list.count; i++)
		casting->roles.of_crew[i].is_major =
			casting->roles.of_crew[i].working_ns > SLIGHT / 2 * survey->working_ns;
	moment_list finishes = find_finishes(casting, soon_ns);

	for (size_t i = 0; i < casting->crews->list.count; i++) {
		const struct crew *crew = &casting->crews->list.items[i];
		const struct conduct *conduct = &casting->conducts[i];
		struct role_in_run *role = &casting->roles.of_crew[i];

		if (crew->region >= 0)
			continue;
		role->takes_turns = takes_turns(casting, i);
		role->dozes =
			role->working_ns < MAJORITY * survey->working_ns &&
			conduct->awaited_ns < MAJORITY * (double)(crew->last_ns - crew->first_ns);
		role->follows =
			!conduct->has_first_thread && conduct->awaited_ns <= soon_ns &&
			conduct->fed_ns <= SLIGHT * conduct->seen_ns &&
			(double)(crew->last_ns - crew->first_ns) > SIZEABLE * survey->wall_ns &&
			ends_soon_after(&finishes, end_of(casting, crew), soon_ns);
	}
	free(finishes.items);
}

struct roles roles_assign(const struct survey *survey, const struct crews *crews)
{
	size_t activities = survey->profile->activities.count;
	struct casting casting = {
		survey,
		crews,
		{xcalloc(crews->list.count, sizeof(struct role_in_run)),
		 xcalloc(activities, sizeof(bool)), xcalloc(activities, sizeof(int32_t))},
		.conducts = xcalloc(crews->list.count, sizeof(struct conduct)),
		.may_be_in_midst = xcalloc(activities, sizeof(bool)),
		.meetings = find_meetings(survey->profile),
	};
	struct path_sums work = path_sums_new(&survey->paths);
	struct cursor cursor;

	FOR_EACH (crew, &crews->list)
		find_waits_in_midst(&casting, crew, &work);
	for (cursor_open(&cursor, survey->view); cursor_next(&cursor);) {
		FOR_EACH (sample, &cursor.samples)
			observe(&casting, &cursor, sample);
		close_snapshot(&casting, &cursor);
	}
	cast(&casting);
	confirm_waits_in_midst(&casting);
	find_places_of_waits(&casting);
	place_stackless_waits(&casting.roles, survey);
	cursor_close(&cursor);
	path_sums_free(&work);
	free(casting.conducts);
	free(casting.may_be_in_midst);
	free(casting.meetings);
	free(casting.present.items);
	return casting.roles;
}

void roles_free(struct roles *roles)
{
	free(roles->of_crew);
	free(roles->in_midst);
	free(roles->waits_in);
}
