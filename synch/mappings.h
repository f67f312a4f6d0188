/* Which memory the program has mapped from a file, or shares. */
#ifndef QPROF_SYNCH_MAPPINGS_H
#define QPROF_SYNCH_MAPPINGS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Errs towards true. It makes no system call, which a sandbox might forbid. */
bool mappings_may_share(const volatile void *address);

#pragma GCC visibility pop
#endif
