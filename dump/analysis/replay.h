/*
 * Plays the snapshots again with some costs changed. Each thread has a clock, which its work
 * advances; a wait lasts until the clocks of the threads it waits for. docs/findings.md has more.
 */
#ifndef QPROF_DUMP_REPLAY_H
#define QPROF_DUMP_REPLAY_H

#include "dump/analysis/analysis.h"
#include "dump/analysis/lanes.h"

/* A scenario in each lane. Lane 0 stays unchanged, to cancel the replay's own error. */
struct scenarios {
	int count;
	struct lanes
		*factors; /* for each activity, what its time is multiplied by; 0 ends a wait */
	uint8_t *spread;  /* for each thread, a bit for each lane where all CPUs share its work */
	int64_t spread_from_ns[LANE_COUNT], spread_to_ns[LANE_COUNT];
};

/* The wall time in each scenario. */
struct lanes replay_wall_ns(const struct analysis *analysis, const struct scenarios *scenarios);

#endif
