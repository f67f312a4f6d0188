#include "dump/model/0-recognize/recognize.h"

#include "dump/model/0-recognize/inspection.h"

#include <stdlib.h>
#include <string.h>

int32_t frame_function(const struct profile *profile, int32_t context)
{
	const struct context *frame = &profile->contexts.items[context];

	return frame->kind == FRAME_CODE ? location_function(profile, frame->index) : PROFILE_NONE;
}

int32_t library_frame(const struct profile *profile, int32_t context)
{
	while (context >= 0 && profile->contexts.items[context].kind == FRAME_HELD)
		context = profile->contexts.items[context].parent;
	if (context < 0 || profile->contexts.items[context].kind == FRAME_THREAD ||
	    function_is_programs(profile, frame_function(profile, context)))
		return PROFILE_NONE;
	return context;
}

static bool is_like(const char *name, const char *pattern, size_t length)
{
	if (*pattern == '*')
		return memmem(name, strlen(name), pattern + 1, length - 1);
	if (pattern[length - 1] == '*')
		return strncmp(name, pattern, length - 1) == 0;
	return strncmp(name, pattern, length) == 0 && !name[length];
}

bool is_among(const char *name, const char *names)
{
	for (;;) {
		const char *end = strchrnul(names, '|');

		if ((*names == *name || *names == '*') && is_like(name, names, end - names))
			return true;
		if (!*end)
			return false;
		names = end + 1;
	}
}

int32_t find_call(const struct inspection *inspection, int32_t activity, const char *names)
{
	const struct profile *profile = inspection->profile;

	FOR_EACH_LIBRARY_FRAME (frame, profile, activity_at(inspection, activity)->context)
		if (is_among(function_name(profile, frame_function(profile, frame)), names))
			return frame_function(profile, frame);
	return PROFILE_NONE;
}

bool is_claimed(const struct inspection *inspection, int32_t activity)
{
	return inspection->parts[activity].share > 0 ||
	       activity_at(inspection, activity)->goes_with_waste;
}

bool is_unclaimed_run(const struct inspection *inspection, int32_t activity)
{
	return activity_runs(activity_at(inspection, activity)) &&
	       !is_claimed(inspection, activity);
}

void claim(struct inspection *inspection, int32_t activity, int32_t waste, double share)
{
	struct activity *claimed = activity_at(inspection, activity);

	if (is_claimed(inspection, activity))
		return;
	if (!activity_runs(claimed) || activity_is_overhead(inspection->profile, claimed)) {
		claimed->goes_with_waste = true;
		claimed->waste = waste;
		return;
	}
	if (claimed->state == STATE_WASTING) {
		claimed->waste = waste;
		share = 1;
	}
	inspection->parts[activity] = (struct wasted_part){waste, share};
}

void tally_add(tally_list *tallies, int32_t index, double amount)
{
	if (index >= 0)
		VECTOR_PUSH(tallies, {index, amount});
}

static int compare_tallies(const void *left, const void *right)
{
	return ((const struct tally *)left)->index - ((const struct tally *)right)->index;
}

int32_t tally_close(tally_list *tallies)
{
	struct tally largest = {PROFILE_NONE, 0};
	struct tally current = largest;

	if (tallies->count > 0)
		qsort(tallies->items, tallies->count, sizeof(*tallies->items), compare_tallies);
	FOR_EACH (tally, tallies) {
		current.sum = tally->sum + (tally->index == current.index ? current.sum : 0);
		current.index = tally->index;
		if (current.sum > largest.sum)
			largest = current;
	}
	free(tallies->items);
	*tallies = (tally_list){0};
	return largest.index;
}

void profile_recognize(struct profile *profile)
{
	size_t count = profile->activities.count;
	struct problem none = {0};
	struct view view;

	view_open(&view, profile, &(struct selection){0}, &none);
	struct inspection inspection = {profile, survey_take(&view), xcalloc(count, sizeof(double)),
					xcalloc(count, sizeof(struct wasted_part))};

	for (size_t thread = 0; thread < profile->threads.count; thread++)
		FOR_EACH (habit, &inspection.survey.lives[thread].habits)
			inspection.time_ns[habit->activity] += habit->time_ns;
	recognize_brief_threads(&inspection);
	recognize_brief_processes(&inspection);
	recognize_openmp_pieces(&inspection);
	recognize_hidden_locks(&inspection);
	recognize_lock_calls(&inspection);
	recognize_paging(&inspection);
	survey_free(&inspection.survey);
	view_close(&view);
	profile_declare_waste(profile, inspection.parts);
	free(inspection.time_ns);
	free(inspection.parts);
}
