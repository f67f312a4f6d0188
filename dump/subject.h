/* One profile, opened as the options say, with its analysis. */
#ifndef QPROF_DUMP_SUBJECT_H
#define QPROF_DUMP_SUBJECT_H

#include "dump/analysis/analysis.h"
#include "dump/options.h"

struct subject {
	struct profile *profile;
	struct view view;
	struct analysis *analysis;
};

/* Close it only after success. It must not be moved meanwhile. */
bool subject_open(struct subject *subject, const char *path, const struct options *options,
		  struct problem *problem);
void subject_close(struct subject *subject);

#endif
