/*
 * Reports on several profiles; docs/comparing.md describes them. Each is worked out as JSON, which
 * --fail-if can test and from which its text is written.
 */
#ifndef QPROF_DUMP_COMPARE_H
#define QPROF_DUMP_COMPARE_H

#include "dump/compare/pool.h"
#include "dump/summary/summary.h"
#include "dump/text/page.h"

/* In --scaling, the part of the lost speed-up that is no cause of the ledger. */
#define MORE_BUSY_TIME "more_busy_time"

typedef void comparison_printer(const struct page *page, const json_t *report);

struct comparison {
	const char *name;                                                         /* for messages */
	json_t *(*build)(const struct options *options, struct problem *problem); /* or NULL */
	comparison_printer *print;
};

extern const struct comparison diff_comparison, scaling_comparison, merge_comparison;

/* NULL if the options ask for the report of one profile. */
const struct comparison *comparison_choose(const struct options *options);

typedef void profile_visitor(const struct analysis *analysis, void *context);

/* Opens the options' profiles one at a time, with progress on a terminal. */
bool profiles_visit(const struct options *options, profile_visitor *visit, void *context,
		    struct problem *problem);

/* Rounds to nine decimals, which keeps nanoseconds; null for NAN. */
json_t *figure_json(double value);

/* Sorts an array of objects by the size of a number, largest first, and returns it. */
json_t *rank_rows(json_t *rows, const char *key);

/* {"name": ...} with the figure's details. */
json_t *figure_row(const struct figure *figure);

/* The pool's findings, by their mean gain. */
json_t *findings_describe(const struct pool *pool);

#endif
