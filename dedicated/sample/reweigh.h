/*
 * A few hundred snapshots cannot tell shares to within a point, but threads time their own waits
 * and OpenMP regions exactly. So the snapshots of each window are stretched or shrunk until they
 * show those totals. The window keeps its length.
 */
#ifndef QPROF_SAMPLE_REWEIGH_H
#define QPROF_SAMPLE_REWEIGH_H

#include "lib/contract/basics.h"

struct sighting;
struct window;

/* A thread's exact totals when it was last seen. */
struct timed_totals {
	uint32_t ns[TIMED_COUNT];
	uint64_t until_ns;
};

/* Notes the sighting in the window's last snapshot, which follows the one at `previous_ns`. */
void reweigh_note(struct window *window, const struct sighting *sighting, uint64_t previous_ns);

void reweigh_window(struct window *window);

#endif
