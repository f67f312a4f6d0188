/* Waits that the user names, since qprof cannot tell them: --spin and --wait. */
#include "dump/profile/view.h"
#include "dump/profile/waste.h"

#include <stdlib.h>

static bool is_polling(const struct activity *activity, const bool *within)
{
	return activity->reason == REASON_NONE && activity->state != STATE_WASTING &&
	       activity->context >= 0 && within[activity->context];
}

static void correct_thread_totals(struct profile *profile, const bool *within)
{
	double *shares = xcalloc(profile->activities.count, sizeof(*shares));

	for (size_t i = 0; i < profile->activities.count; i++)
		shares[i] = is_polling(&profile->activities.items[i], within);
	profile_move_busy_time(profile, shares, STATE_SPINNING);
	free(shares);
}

static int32_t add_object(struct profile *profile, const bool *named, enum object_kind kind)
{
	const struct function *function = profile->functions.items;

	while (!named[function - profile->functions.items])
		function++;
	VECTOR_PUSH(&profile->objects, {.name = function->name,
					.kind = kind,
					.file = function->file,
					.line = function->line,
					.instances = 1,
					.sampled_only = true});
	return (int32_t)profile->objects.count - 1;
}

bool profile_declare_spin(struct profile *profile, const char *function, struct problem *problem)
{
	bool *named = functions_named(profile, function, problem);

	if (!named)
		return false;
	bool *within = contexts_within(profile, named, true);
	int32_t object = add_object(profile, named, KIND_POLL);

	correct_thread_totals(profile, within);
	FOR_EACH (activity, &profile->activities) {
		if (!is_polling(activity, within))
			continue;
		if (activity->state == STATE_BUSY)
			activity->state = STATE_SPINNING;
		activity->reason = REASON_OBJECT;
		activity->object = object;
		activity->site = activity_culprit(profile, activity);
	}
	free(within);
	free(named);
	return true;
}

bool profile_declare_wait(struct profile *profile, const char *function, struct problem *problem)
{
	bool *named = functions_named(profile, function, problem);

	if (!named)
		return false;
	bool *within = contexts_within(profile, named, true);
	int32_t object = add_object(profile, named, KIND_USER_LOCK);

	FOR_EACH (activity, &profile->activities) {
		if (activity->reason == REASON_NONE || activity->context < 0 ||
		    !within[activity->context])
			continue;
		activity->reason = REASON_OBJECT;
		activity->object = object;
		activity->site = activity_culprit(profile, activity);
		activity->target = PROFILE_NONE;
		activity->direction = DIRECTION_NONE;
	}
	free(within);
	free(named);
	return true;
}
