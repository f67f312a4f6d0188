/* Works out which threads could end each wait. */
#ifndef QPROF_SAMPLE_AWAITED_H
#define QPROF_SAMPLE_AWAITED_H

#include <stddef.h>
#include <stdint.h>

struct recording;
struct sighting;
struct snapshot;
struct task;

/* A sampled wait whose waker is not yet known. */
struct pending_wait {
	uint64_t serial; /* or 0 */
	uint64_t since_ns;
	int32_t object_class;
};

/* Sets `awaited` for the `count` sightings of one image. */
void awaited_find(struct recording *recording, const struct snapshot *snapshot,
		  struct sighting *sightings, size_t count);

/* If the task's pending wait has ended, tells its earlier samples who ended it. */
void awaited_settle(struct recording *recording, struct task *task);

#endif
