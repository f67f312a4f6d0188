/* Code that the user runs, but did not write. */
#ifndef QPROF_DUMP_FOREIGN_H
#define QPROF_DUMP_FOREIGN_H

#include "dump/profile/profile.h"

/* Is it in an interpreter or a compiler, or in an installed file without its source lines? */
bool function_is_foreign(const struct profile *profile, int32_t function);

#endif
