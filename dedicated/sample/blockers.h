/*
 * Finds whom a thread waits for when its source is outside the program. A mutex and a join say so
 * themselves. Any other holder or straggler is inferred from where the other threads are.
 */
#ifndef QPROF_SAMPLE_BLOCKERS_H
#define QPROF_SAMPLE_BLOCKERS_H

#include <stddef.h>

struct recording;
struct sighting;
struct snapshot;

/* Reads what the objects say of their holders. The sightings are those of one image. */
void blockers_read(struct recording *recording, const struct snapshot *snapshot,
		   struct sighting *sightings, size_t count);

/* Infers the rest, and shows each lock that is waited for in its holder's stack. */
void blockers_complete_window(struct recording *recording);

#endif
