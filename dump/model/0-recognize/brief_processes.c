/* Processes that do too little for what it costs to start and end them. */
#include "dump/analysis/words.h"
#include "dump/model/0-recognize/inspection.h"

#include <stdlib.h>

#define PROCESS_CALLS "fork|_Fork|vfork|posix_spawn*|system|popen|pclose|wait|wait4|waitpid|waitid"
#define LOADING_CALLS "exec*|_dl_*|dl_main|ld-*|exit|_exit|_Exit"

/* The children of a process. */
struct brood {
	double count, life_ns;
	int32_t waste;
};

/* A child is not seen until it has loaded, and its parent may wait for that at a pipe. */
static bool tends_children(const struct inspection *inspection, int32_t index)
{
	const struct activity *activity = activity_at(inspection, index);

	return activity->reason == REASON_CHILD ||
	       find_call(inspection, index, PROCESS_CALLS) >= 0 ||
	       activity_is_at_pipe(inspection->profile, activity);
}

static bool starts_or_ends(const struct inspection *inspection, int32_t index)
{
	const struct profile *profile = inspection->profile;
	int32_t culprit = culprit_of(inspection, index);

	return culprit < 0 || !function_is_programs(profile, culprit) ||
	       activity_is_overhead(profile, activity_at(inspection, index)) ||
	       find_call(inspection, index, LOADING_CALLS "|" PROCESS_CALLS) >= 0;
}

/* The line that does most to tend them. */
static int32_t find_starter(const struct inspection *inspection, int32_t parent)
{
	const struct profile *profile = inspection->profile;
	tally_list lines = {0};

	for (size_t i = 0; i < profile->threads.count; i++)
		FOR_EACH (habit, &inspection->survey.lives[i].habits)
			if (profile->threads.items[i].process == parent &&
			    tends_children(inspection, habit->activity))
				tally_add(&lines,
					  activity_culprit(profile, activity_at(inspection,
										habit->activity)),
					  habit->time_ns);
	return tally_close(&lines);
}

static int32_t add_waste(struct inspection *inspection, int32_t parent, const struct brood *brood)
{
	struct profile *profile = inspection->profile;
	int32_t starter = find_starter(inspection, parent);

	return profile_add_waste(
		profile,
		(struct waste){WASTE_GRANULARITY,
			       say("processes of %s", profile->processes.items[parent].name).text,
			       .object = PROFILE_NONE,
			       .function = location_function(profile, starter),
			       .origin = {FORM_PROCESSES, starter, brood->count,
					  .work_ns = brood->life_ns}});
}

void recognize_brief_processes(struct inspection *inspection)
{
	const struct profile *profile = inspection->profile;
	struct brood *broods = xcalloc(profile->processes.count, sizeof(*broods));

	/* A row that several share spans all their lives, so the others stand for them. */
	FOR_EACH (child, &profile->processes) {
		if (child->parent < 0 || child->count > 1)
			continue;
		broods[child->parent].count++;
		broods[child->parent].life_ns += (double)(child->end_ns - child->start_ns);
	}
	for (int32_t i = 0; i < (int32_t)profile->processes.count; i++)
		broods[i].waste =
			broods[i].count >= MANY_PIECES &&
					broods[i].life_ns < broods[i].count * BRIEF_PROCESS_NS
				? add_waste(inspection, i, &broods[i])
				: PROFILE_NONE;
	for (size_t i = 0; i < profile->threads.count; i++) {
		int32_t process = profile->threads.items[i].process;
		int32_t parent =
			process < 0 ? PROFILE_NONE : profile->processes.items[process].parent;

		FOR_EACH (habit, &inspection->survey.lives[i].habits) {
			if (process >= 0 && broods[process].waste >= 0 &&
			    tends_children(inspection, habit->activity))
				claim(inspection, habit->activity, broods[process].waste, 1);
			else if (parent >= 0 && broods[parent].waste >= 0 &&
				 starts_or_ends(inspection, habit->activity))
				claim(inspection, habit->activity, broods[parent].waste, 1);
		}
	}
	free(broods);
}
