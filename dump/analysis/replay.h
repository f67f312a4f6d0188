/*
 * Plays the snapshots again with some costs changed. Each thread has a clock, which its work
 * advances; a wait lasts until the clocks of the threads it waits for. docs/findings.md has more.
 */
#ifndef QPROF_DUMP_REPLAY_H
#define QPROF_DUMP_REPLAY_H

#include "dump/analysis/objects.h"

/* All zeros changes nothing. */
struct scenario {
	const double
		*factors;   /* for each activity, what its time is multiplied by; 0 ends a wait */
	const bool *spread; /* for each thread: is its work shared among all CPUs? */
	int64_t spread_from_ns, spread_to_ns;
};

/* The length of the replayed run. Compare it with that of the empty scenario, not with the wall. */
double replay_length_ns(const struct view *view, const struct weights *weights,
			const struct object_table *objects, const struct scenario *scenario);

#endif
