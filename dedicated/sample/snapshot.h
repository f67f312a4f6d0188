/* Takes one snapshot of all threads. */
#ifndef QPROF_SAMPLE_SNAPSHOT_H
#define QPROF_SAMPLE_SNAPSHOT_H

#include "dedicated/sample/recording.h"

/*
 * Records the moment `time_ns`, which has just passed. `scratch` is the calling thread's own. Call
 * it with the lock held; it lets go while it asks the kernel, so that samplers overlap.
 */
void snapshot_take(struct recording *recording, struct snapshot *scratch, uint64_t time_ns);

#endif
