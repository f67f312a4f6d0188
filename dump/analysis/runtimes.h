/* Notices a language's runtime that was started without the flags that name its code. */
#ifndef QPROF_DUMP_RUNTIMES_H
#define QPROF_DUMP_RUNTIMES_H

#include "dump/analysis/analysis.h"

/* Adds a warning, with the flags, for each such runtime. */
void warn_of_runtimes(struct analysis *analysis);

#endif
