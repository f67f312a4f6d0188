/* Writes the exact counters of each stage. */
#ifndef QPROF_WRITE_COUNTERS_H
#define QPROF_WRITE_COUNTERS_H

#include "dedicated/write/writer.h"

void write_stages(struct writer *writer);

#endif
