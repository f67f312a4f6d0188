/* The analysis of the whole view, for the page. See page/data.d.ts. */
#ifndef QPROF_DUMP_HTML_CONCLUSIONS_H
#define QPROF_DUMP_HTML_CONCLUSIONS_H

#include "dump/analysis/analysis.h"

#include <jansson.h>

json_t *conclusions_describe(const struct analysis *analysis);

#endif
