/* Collects snapshots for a short while, then completes them and adds them to the series. */
#ifndef QPROF_SAMPLE_WINDOW_H
#define QPROF_SAMPLE_WINDOW_H

#include "dedicated/sample/recording.h"

/* Takes over the sightings' references, and closes the window when it is due. */
void window_add(struct recording *recording, const struct snapshot *snapshot);
void window_close(struct recording *recording);

#endif
