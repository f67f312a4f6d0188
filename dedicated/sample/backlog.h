/* Snapshots that the kernel has answered, and that wait for another sampler's earlier one. */
#ifndef QPROF_SAMPLE_BACKLOG_H
#define QPROF_SAMPLE_BACKLOG_H

#include "dedicated/sample/recording.h"

/* All zeros is an empty one. */
struct backlog {
	VECTOR(struct snapshot) snapshots; /* by their moments; then spare ones, for their memory */
	size_t waiting;
};

/* Takes the snapshot over, and leaves a spare one in its place. */
void backlog_add(struct backlog *backlog, struct snapshot *snapshot);

/*
 * The earliest, if it precedes `awaited_ns` or more than `most_waiting` are there; or else NULL. It
 * lasts until the next call.
 */
struct snapshot *backlog_take(struct backlog *backlog, uint64_t awaited_ns, size_t most_waiting);

void backlog_free(struct backlog *backlog);

#endif
