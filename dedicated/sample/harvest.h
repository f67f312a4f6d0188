/* Reads a process's exact counters. */
#ifndef QPROF_SAMPLE_HARVEST_H
#define QPROF_SAMPLE_HARVEST_H

#include "dedicated/sample/image.h"

/* Adds them, times `sign`, to `counters`. Waits still going on count up to `time_ns`. */
void harvest_counters(struct image *image, struct intern *counters, int sign, uint64_t time_ns);

/* Adds what the process dropped or could not see. */
void harvest_troubles(const struct image *image, struct facts *facts);

#endif
