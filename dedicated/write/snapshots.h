/* Writes the series, the tables that it refers to, and the intervals. */
#ifndef QPROF_WRITE_SNAPSHOTS_H
#define QPROF_WRITE_SNAPSHOTS_H

#include "dedicated/write/writer.h"

void write_snapshots(struct writer *writer);

#endif
