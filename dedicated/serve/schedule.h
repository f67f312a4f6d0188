/* When recording starts and stops: --delay and --duration, qprof start and qprof stop. */
#ifndef QPROF_SERVE_SCHEDULE_H
#define QPROF_SERVE_SCHEDULE_H

#include "dedicated/sample/recording.h"
#include "dedicated/serve/settings.h"

struct schedule {
	struct recording *recording;
	uint64_t duration_ns; /* or 0 */
	uint64_t start_ns;    /* or 0 for never */
	uint64_t stop_ns;     /* likewise */
};

void schedule_begin(struct schedule *schedule, const struct settings *settings,
		    struct recording *recording);
void schedule_set_stopped(struct schedule *schedule, bool stopped);

/* Does what is due. Returns whether that stopped the recording. */
bool schedule_keep(struct schedule *schedule, uint64_t time_ns);

#endif
