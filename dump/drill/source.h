/* The text of a source file that a profile names. */
#ifndef QPROF_DUMP_SOURCE_H
#define QPROF_DUMP_SOURCE_H

#include "dump/profile/profile.h"

struct source {
	const char *error;    /* why there are no lines, or NULL */
	bool changed;         /* since the run started */
	VECTOR(char *) lines; /* printable, with tabs expanded */
};

/* Looks under `directory`, unless that is NULL, for ever shorter ends of the path; then in place.
 */
struct source source_read(const struct profile *profile, int32_t file, const char *directory);
void source_free(struct source *source);

/* From 1; NULL if there is no such line. */
const char *source_line(const struct source *source, int64_t line);

#endif
