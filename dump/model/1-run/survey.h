/* What each thread was seen doing, in all. */
#ifndef QPROF_MODEL_SURVEY_H
#define QPROF_MODEL_SURVEY_H

#include "dump/model/1-run/paths.h"
#include "dump/profile/cursor.h"

struct habit {
	int32_t activity, path;
	double time_ns;
	int64_t first_ns, last_ns;
};

struct life {
	VECTOR(struct habit) habits;
	double seen_ns, working_ns; /* the second with and without a CPU */
	int64_t first_ns, last_ns;
};

struct survey {
	const struct view *view;
	const struct profile *profile;
	struct paths paths;
	struct life *lives; /* for each thread */
	/* For each activity: itself; or if it is a wait that lacks its stack, the usual one like
	 * it. */
	int32_t *likes;
	size_t snapshots;
	double wall_ns, working_ns;
	double snapshot_ns; /* the mean duration */
	int64_t end_ns;
};

struct survey survey_take(const struct view *view);
void survey_free(struct survey *survey);

/* Of a wait that ended before its stack was read, only the start function or the call is known. */
bool lacks_stack(const struct survey *survey, int32_t activity);

static inline const struct activity *habit_activity(const struct survey *survey,
						    const struct habit *habit)
{
	return &survey->profile->activities.items[habit->activity];
}

#endif
