/* The snapshots, in the form from which the page works out any range. See page/data.d.ts. */
#ifndef QPROF_DUMP_HTML_SERIES_H
#define QPROF_DUMP_HTML_SERIES_H

#include "dump/analysis/analysis.h"

#include <jansson.h>

/* Thins the snapshots evenly if the page would otherwise be slow. */
json_t *series_describe(const struct analysis *analysis);

#endif
