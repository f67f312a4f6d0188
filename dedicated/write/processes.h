/* Processes, and who started whom. */
#ifndef QPROF_WRITE_PROCESSES_H
#define QPROF_WRITE_PROCESSES_H

#include "dedicated/write/writer.h"

void write_processes(struct writer *writer);

/* For each thread, the one that created it or its process, or -1. The caller frees it. */
int32_t *find_creators(const struct facts *facts);

#endif
