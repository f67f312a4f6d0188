/* Cuts a copy of the facts down to the latest stretch, so that writing it costs the same at any
 * age. */
#ifndef QPROF_SAMPLE_RECENT_H
#define QPROF_SAMPLE_RECENT_H

#include "dedicated/sample/facts.h"

/*
 * What came before the last `length_ns` becomes a pause, and the threads and counts of that time
 * go. Returns the length of the pause; only what follows it may be analysed.
 */
uint64_t facts_keep_recent(struct facts *facts, uint64_t length_ns);

#endif
