/* Takes one snapshot of all threads. */
#ifndef QPROF_SAMPLE_SNAPSHOT_H
#define QPROF_SAMPLE_SNAPSHOT_H

#include "dedicated/sample/recording.h"

/*
 * Records the moment `time_ns`, which has just passed. Call these two with the lock, and between
 * them questions_ask() without it. `snapshot` is the calling thread's own, and can be used again.
 * One that is finished after that of a later moment is dropped, and left without sightings.
 */
void snapshot_begin(struct recording *recording, struct snapshot *snapshot, uint64_t time_ns);
void snapshot_finish(struct recording *recording, struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);

#endif
