/* The conclusions as JSON; docs/report.md lists the keys. */
#ifndef QPROF_DUMP_SUMMARY_H
#define QPROF_DUMP_SUMMARY_H

#include "dump/formats.h"

#include <jansson.h>

/* NULL with a problem if an option asks for something that the profile lacks. */
json_t *summary_build(const struct analysis *analysis, const struct options *options,
		      struct problem *problem);

format_writer summary_write;

/* These give null for NAN. */
json_t *summary_number(double number);
json_t *summary_count(double count);
json_t *summary_seconds(double ns);

#endif
