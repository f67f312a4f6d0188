/* Waits that the user names, since qprof cannot tell them: --spin and --wait. */
#include "dump/profile/cursor.h"

#include <stdlib.h>

static bool is_polling(const struct activity *activity, const bool *within)
{
	return activity->reason == REASON_NONE && activity->context >= 0 &&
	       within[activity->context];
}

/* The totals come from more snapshots than the series has, so move a share and not a sum. */
static void correct_thread_totals(struct profile *profile, const bool *within)
{
	struct busy_time {
		double all_ns, polling_ns;
	} *times = xcalloc(profile->threads.count, sizeof(*times));
	struct problem none = {0};
	struct view view;
	struct cursor cursor;

	view_open(&view, profile, &(struct selection){0}, &none);
	for (cursor_open(&cursor, &view); cursor_next(&cursor);) {
		FOR_EACH (sample, &cursor.samples) {
			const struct activity *activity = cursor_activity(&cursor, sample);

			if (activity->state != STATE_BUSY)
				continue;
			times[sample->thread].all_ns += cursor.duration_ns;
			if (is_polling(activity, within))
				times[sample->thread].polling_ns += cursor.duration_ns;
		}
	}
	cursor_close(&cursor);
	view_close(&view);
	for (size_t i = 0; i < profile->threads.count; i++) {
		int64_t *state_ns = profile->threads.items[i].state_ns;
		double share = times[i].all_ns > 0 ? times[i].polling_ns / times[i].all_ns : 0;
		int64_t moved_ns = (int64_t)((double)state_ns[STATE_BUSY] * share);

		state_ns[STATE_BUSY] -= moved_ns;
		state_ns[STATE_SPINNING] += moved_ns;
	}
	free(times);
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
