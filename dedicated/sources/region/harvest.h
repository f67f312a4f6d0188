/* Reads a process's exact counters. See struct source_methods. */
#ifndef QPROF_SOURCES_REGION_HARVEST_H
#define QPROF_SOURCES_REGION_HARVEST_H

#include "dedicated/sample/source.h"

void harvest_counters(struct source *source, struct intern *counters, int sign, uint64_t time_ns);
void harvest_troubles(struct source *source, struct facts *facts);

#endif
