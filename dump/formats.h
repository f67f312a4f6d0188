/* The output formats. To add one, add a row in formats.c. */
#ifndef QPROF_DUMP_FORMATS_H
#define QPROF_DUMP_FORMATS_H

#include "dump/analysis/analysis.h"
#include "dump/options.h"

/* The caller checks `out` for write errors. */
typedef bool format_writer(FILE *out, const struct analysis *analysis,
			   const struct options *options, struct problem *problem);

struct format {
	const char *name, *help;
	format_writer *write;
	bool binary; /* not for a terminal */
	bool events; /* can be weighed by an event */
};

/* Ends with a row that has no name. */
extern const struct format formats[];

/* NULL if there is none. */
const struct format *format_find(const char *name);

#endif
