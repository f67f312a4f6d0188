/* The source for a process whose libqprof shares a region with the sampler. */
#ifndef QPROF_SOURCES_REGION_SOURCE_H
#define QPROF_SOURCES_REGION_SOURCE_H

#include "dedicated/sample/source.h"

/* Takes over `region_fd`. NULL if it is not a usable region. */
struct source *region_source_open(struct facts *facts, pid_t pid, int region_fd);

#endif
