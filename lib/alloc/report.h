/* How libqprof-alloc.so reports to libqprof.so. The two are always installed together. */
#ifndef QPROF_ALLOC_REPORT_H
#define QPROF_ALLOC_REPORT_H

#include "lib/runtime/base.h"

EXPORT void qprof_report_allocations(uint64_t count, uint64_t bytes, const struct caller *caller);

#endif
