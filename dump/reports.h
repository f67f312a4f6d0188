/* Writes what the options ask for: the report of one profile, of each stage, or of several. */
#ifndef QPROF_DUMP_REPORTS_H
#define QPROF_DUMP_REPORTS_H

#include "dump/options.h"

/* Do the options go together? */
bool reports_check(const struct options *options, struct problem *problem);

/* Returns whether a --fail-if condition holds. */
bool reports_write(const struct options *options, struct problem *problem);

#endif
