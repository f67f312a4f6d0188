/* Counts a dynamic loop's chunks from its bounds as it starts, so that a chunk costs nothing. */
#ifndef QPROF_SYNCH_OPENMP_CHUNKS_H
#define QPROF_SYNCH_OPENMP_CHUNKS_H

#include "synch/openmp/state.h"

#pragma GCC visibility push(hidden)

/* For the thread that is about to open the region `body`. The loop stops short of `end`. */
void chunks_count_region(uint64_t body, long start, long end, long step, long chunk);

#pragma GCC visibility pop
#endif
