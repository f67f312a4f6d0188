/*
 * Plays the snapshots again with some costs changed. Each thread has a clock, which its work
 * advances; a wait lasts until the clocks of the threads it waits for. docs/findings.md has more.
 */
#ifndef QPROF_DUMP_REPLAY_H
#define QPROF_DUMP_REPLAY_H

#include "dump/analysis/analysis.h"
#include "dump/analysis/scenarios.h"

/* The wall time in each scenario. */
struct lanes replay_wall_ns(const struct analysis *analysis, const struct scenarios *scenarios);

#endif
