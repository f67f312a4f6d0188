/* Threads that do too little for what it costs to start and end them. */
#include "dump/analysis/words.h"
#include "dump/model/0-recognize/inspection.h"

#include <stdlib.h>

#define THREAD_CALLS                                                                               \
	"pthread_create|pthread_join|pthread_detach|thrd_create|thrd_join|std::thread::join|"      \
	"std::thread::_M_start_thread"

struct brood {
	double count, cpu_ns;
	index_list threads;
};

/* Its time is at the line that starts the threads, in what starts or ends them, or at their joins.
 */
static void claim_creator(struct inspection *inspection, const struct life *life, int32_t group,
			  int32_t waste, const bool *joins)
{
	const struct profile *profile = inspection->profile;

	FOR_EACH (habit, &life->habits) {
		const struct activity *activity = activity_at(inspection, habit->activity);
		bool is_at_start =
			activity_culprit(profile, activity) == profile->groups.items[group].creator;
		/* To map a stack, it waits briefly for threads that unmap theirs. */
		bool maps = activity->reason == REASON_PAGE_FAULT &&
			    lacks_stack(&inspection->survey, habit->activity);

		if (activity->object >= 0
			    ? joins[activity->object] ||
				      (is_at_start &&
				       profile->objects.items[activity->object].kind ==
					       KIND_OMP_BARRIER)
			    : (is_at_start && library_frame(profile, activity->context) >= 0) ||
				      maps ||
				      find_call(inspection, habit->activity, THREAD_CALLS) >= 0)
			claim(inspection, habit->activity, waste, 1);
	}
}

/* The joins that are passed about as often as such a thread ends. The caller frees it. */
static bool *find_joins(const struct profile *profile, double threads)
{
	bool *joins = xcalloc(profile->objects.count, sizeof(*joins));

	FOR_EACH (stage, &profile->stages)
		FOR_EACH (site, &stage->sites)
			joins[site->object] |=
				object_family(profile, site->object) == FAMILY_JOIN &&
				(double)site->acquisitions >= SLIGHT * threads;
	return joins;
}

static void claim_brood(struct inspection *inspection, int32_t group, const struct brood *brood)
{
	struct profile *profile = inspection->profile;
	int32_t creator = profile->groups.items[group].creator;
	bool is_team = profile->groups.items[group].openmp;
	int32_t waste = profile_add_waste(
		profile,
		(struct waste){WASTE_GRANULARITY,
			       say("threads of %s", say_location(profile, creator).text).text,
			       .object = PROFILE_NONE,
			       .function = location_function(profile, creator),
			       .origin = {is_team ? FORM_TEAMS : FORM_THREADS, creator,
					  brood->count, .work_ns = brood->cpu_ns}});
	bool *joins = find_joins(profile, brood->count);
	bool *is_claimed = xcalloc(profile->threads.count, sizeof(*is_claimed));

	FOR_EACH (thread, &brood->threads) {
		int32_t parent = profile->threads.items[*thread].creator;

		if (parent >= 0 && !is_claimed[parent]) {
			is_claimed[parent] = true;
			claim_creator(inspection, &inspection->survey.lives[parent], group, waste,
				      joins);
		}
		/* It has yet to be given a CPU, or to enter its region. */
		FOR_EACH (habit, &inspection->survey.lives[*thread].habits) {
			const struct activity *activity = activity_at(inspection, habit->activity);

			if ((activity->state == STATE_READY && activity->context >= 0) ||
			    (is_team &&
			     find_call(inspection, habit->activity, OPENMP_RUNTIME) >= 0))
				claim(inspection, habit->activity, waste, 1);
		}
	}
	free(is_claimed);
	free(joins);
}

void recognize_brief_threads(struct inspection *inspection)
{
	const struct profile *profile = inspection->profile;
	struct brood *broods = xcalloc(profile->groups.count, sizeof(*broods));

	for (int32_t index = 0; index < (int32_t)profile->threads.count; index++) {
		const struct thread *thread = &profile->threads.items[index];

		if (thread->group < 0 || profile->groups.items[thread->group].creator < 0)
			continue;
		broods[thread->group].count += (double)thread->count;
		broods[thread->group].cpu_ns += (double)thread->user_ns + (double)thread->system_ns;
		VECTOR_PUSH(&broods[thread->group].threads, index);
	}
	for (int32_t group = 0; group < (int32_t)profile->groups.count; group++) {
		if (broods[group].count >= MANY_PIECES &&
		    broods[group].cpu_ns < broods[group].count * BRIEF_THREAD_NS)
			claim_brood(inspection, group, &broods[group]);
		free(broods[group].threads.items);
	}
	free(broods);
}
