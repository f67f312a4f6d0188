/* The profile's file: replaced whole or not at all, and locked while more is to come. */
#ifndef QPROF_WRITE_OUTPUT_H
#define QPROF_WRITE_OUTPUT_H

#include "dedicated/write/profile.h"

struct output {
	char *path;    /* absolute */
	int locked_fd; /* of the file that is in place, or -1 */
	FILE *stream;  /* a device or pipe, which gets only the last profile; or NULL */
	off_t max_bytes;
	unsigned reductions; /* of detail, that it has taken so far to stay below that */
};

/* Both return 0 or an errno value. The facts are thinned if they do not fit. */
int output_open(struct output *output, const char *path);
int output_replace(struct output *output, struct facts *facts, const struct launch *launch);

#endif
