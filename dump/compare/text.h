/* The comparisons, for a terminal. */
#ifndef QPROF_DUMP_COMPARE_TEXT_H
#define QPROF_DUMP_COMPARE_TEXT_H

#include "dump/compare/compare.h"

#define ROWS_SHOWN 8
#define BAR_WIDTH 24

comparison_printer diff_print, scaling_print, merge_print;

/* Parts that several reports have. */
void print_pooled_findings(const struct page *page, const json_t *report, const char *title,
			   size_t profiles);
void print_pooled_warnings(const struct page *page, const json_t *report);

#endif
