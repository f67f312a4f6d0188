/* Where a report goes. A file keeps its old contents unless the whole report was written. */
#ifndef QPROF_DUMP_OUTPUT_H
#define QPROF_DUMP_OUTPUT_H

#include "dump/options.h"

struct output {
	FILE *stream;
	const char *name;
	char *path, *temporary; /* NULL when writing in place */
};

/* A NULL path, or "-", is standard output. Refuses to overwrite one of the options' profiles. */
bool output_open(struct output *output, const char *path, const struct options *options,
		 struct problem *problem);

/* Keeps what was written unless there is a problem, which it may be the first to find. */
bool output_close(struct output *output, struct problem *problem);

#endif
