/* gcc's flags that leave the tiny hot functions without hooks. */
#ifndef QPROF_DUMP_EXCLUSIONS_H
#define QPROF_DUMP_EXCLUSIONS_H

#include "dump/analysis/analysis.h"

/*
 * Words for a shell, each after a space; "" if there are none. Of the program's functions that ran,
 * they leave out only tiny ones. The result is to be freed.
 */
char *exclusion_flags(const struct analysis *analysis, double all_calls);

#endif
