/* Writes the processes, threads and groups. */
#ifndef QPROF_WRITE_THREADS_H
#define QPROF_WRITE_THREADS_H

#include "dedicated/write/writer.h"

/* Call it once every context is known, as those add groups. */
void write_threads(struct writer *writer);

#endif
