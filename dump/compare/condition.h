/* --fail-if: conditions on the JSON form of a report, such as `objects[cache_lock].wait_s>0.5`. */
#ifndef QPROF_DUMP_CONDITION_H
#define QPROF_DUMP_CONDITION_H

#include "dump/profile/problem.h"

#include <jansson.h>
#include <stdio.h>

bool condition_is_valid(const char *text);

/*
 * If it holds, says so in a line. A figure that the report lacks or does not know is a problem, so
 * that a slip of the pen cannot pass for success; but `rows_optional` lets a named row be absent.
 */
bool condition_holds(const char *text, const json_t *report, bool rows_optional, FILE *messages,
		     struct problem *problem);

#endif
