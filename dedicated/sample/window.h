/* Collects snapshots for a short while, then completes them and adds them to the series. */
#ifndef QPROF_SAMPLE_WINDOW_H
#define QPROF_SAMPLE_WINDOW_H

#include "dedicated/sample/recording.h"

/* Takes over the sightings' references, and closes the window when it is due. */
void window_add(struct recording *recording, const struct snapshot *snapshot);
void window_close(struct recording *recording);

/* How many of these samples of one snapshot are of the first one's process. */
size_t window_company(const struct recording *recording, const struct sample *samples,
		      size_t count);

#endif
