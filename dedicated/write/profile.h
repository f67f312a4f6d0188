/* Writes profile.json, as docs/profile-format.md describes it. */
#ifndef QPROF_WRITE_PROFILE_H
#define QPROF_WRITE_PROFILE_H

#include "dedicated/placement/placement.h"
#include "dedicated/sample/facts.h"

#include <stdio.h>

/* What the facts do not say about the launch. */
struct launch {
	char **command;
	const char *mode;
	int rank;  /* or -1 */
	int scale; /* or 0 */
	int64_t started_unix_s;
	const struct placement *placement;
	enum run_end {
		END_RUNNING,
		END_EXIT,
		END_SIGNAL,
		END_DIED,
		END_DETACHED,
	} end;
	int status;         /* or -1 */
	char **environment; /* or NULL for the sampler's own */
};

/* Errors are left in `out`. */
void profile_write(FILE *out, const struct facts *facts, const struct launch *launch);

#endif
