/* The first step of a snapshot: what the sources say of its moment. */
#ifndef QPROF_SAMPLE_OBSERVE_H
#define QPROF_SAMPLE_OBSERVE_H

#include "dedicated/sample/recording.h"

/* Adds a sighting of each thread, image by image. Each holds a reference to its task. */
void observe_all(struct recording *recording, struct snapshot *snapshot);

#endif
