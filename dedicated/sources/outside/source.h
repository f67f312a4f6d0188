/*
 * The source for a process that has not loaded libqprof. It takes nothing from the process: waits
 * are read out of stacks and system calls, and running threads are sampled by the kernel.
 */
#ifndef QPROF_SOURCES_OUTSIDE_SOURCE_H
#define QPROF_SOURCES_OUTSIDE_SOURCE_H

#include "dedicated/sample/source.h"

struct source *outside_source_open(struct facts *facts, pid_t pid);

#endif
