/* Reports a random share of the allocations, each standing for those left out. */
#ifndef QPROF_ALLOC_THINNING_H
#define QPROF_ALLOC_THINNING_H

#include "lib/alloc/report.h"

#pragma GCC visibility push(hidden)

/* Tells a wrapper whether the call that it passed on has been noted by another. */
extern __thread uint32_t allocations_noted;

void allocation_note(size_t bytes, const struct caller *caller);

#pragma GCC visibility pop
#endif
