/* The source for a process that has no libqprof in it. */
#ifndef QPROF_SOURCES_OUTSIDE_H
#define QPROF_SOURCES_OUTSIDE_H

#include "dedicated/sample/source.h"

struct source *outside_source_open(struct facts *facts, pid_t pid);

#endif
