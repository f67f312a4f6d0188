/* The changes that a replay tries out. */
#ifndef QPROF_DUMP_SCENARIOS_H
#define QPROF_DUMP_SCENARIOS_H

#include "dump/analysis/lanes.h"
#include "dump/profile/profile.h"

/* A scenario in each lane. Lane 0 stays unchanged, to cancel the replay's own error. */
struct scenarios {
	int count;
	/* For each activity, what its time is multiplied by; 0 ends a wait. */
	struct lanes *factors;
	/* For each thread, a bit for each lane where all CPUs share its work. */
	uint8_t *spread;
	int64_t spread_from_ns[LANE_COUNT], spread_to_ns[LANE_COUNT];
	/* 1 in each lane where a lock's holds cannot overlap, whether it is waited for or not. */
	struct lanes exclusive;
	bool any_exclusive;
};

/* Nothing is changed in any lane. */
struct scenarios scenarios_new(const struct profile *profile);
void scenarios_free(struct scenarios *scenarios);

#endif
