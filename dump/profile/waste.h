/*
 * Time on a CPU is work or waste. An activity in STATE_WASTING has an index into profile.wastes. It
 * comes from the file if only the sampler could tell, or else from profile_declare_waste().
 */
#ifndef QPROF_DUMP_WASTE_H
#define QPROF_DUMP_WASTE_H

#include "dump/profile/profile.h"

/* The share, from 0 to 1, of a busy activity's time that is this waste. */
struct wasted_part {
	int32_t waste;
	double share;
};

/* The index of the waste with this kind and name, which is added if it is new. */
int32_t profile_add_waste(struct profile *profile, struct waste waste);

/*
 * Takes a part for each activity. One that is only partly waste gets a wasting twin, which takes
 * over that share of its samples, evenly spread. Call it before opening a view.
 */
void profile_declare_waste(struct profile *profile, const struct wasted_part *parts);

/* In the threads' totals, moves that share of each busy activity's time to another state. */
void profile_move_busy_time(struct profile *profile, const double *shares, enum thread_state state);

const char *waste_kind_name(enum waste_kind kind);

static inline bool waste_is_sharing(const struct waste *waste)
{
	return waste->kind == WASTE_FALSE_SHARING || waste->kind == WASTE_TRUE_SHARING;
}

/* Or NULL. */
static inline const struct waste *activity_waste(const struct profile *profile,
						 const struct activity *activity)
{
	return activity->state == STATE_WASTING ? &profile->wastes.items[activity->waste] : NULL;
}

#endif
