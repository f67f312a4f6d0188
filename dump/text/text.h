/* The report for a terminal. With no section asked for, it is one screen that gives the answer. */
#ifndef QPROF_DUMP_TEXT_H
#define QPROF_DUMP_TEXT_H

#include "dump/summary/summary.h"
#include "dump/text/page.h"

format_writer text_write;

/* A summary on its way to a page. */
struct report {
	const struct page *page;
	const struct inquiry *inquiry;
	json_t *summary; /* gets its tables as they are printed */
};

/* With its heading. */
void print_table(const struct report *report, const struct summary_table *table,
		 enum medium medium);

/* The rows that deserve a line there. The caller releases the array. */
json_t *notable_rows(const struct report *report, const struct summary_table *table,
		     enum medium medium);

struct excerpt {
	const struct summary_column *columns;
	const json_t *rows;
	const json_t *holder; /* the summary, or the row that has this list */
	enum medium medium;
	size_t shown, total; /* if the total is more, a line says so */
	int indent;
};

void print_rows(const struct page *page, const struct excerpt *listing);

typedef void report_printer(const struct report *report);

report_printer print_title, print_deadlocks, print_findings, print_outlook, print_ledger;
report_printer print_what_if, print_projections, print_objects, print_parallelism;
report_printer print_triggers, print_trust;

/* Either those that cast doubt on the findings, or the others. */
void print_warnings(const struct report *report, bool doubting);

/* Trees, listings and strips are no tables, and are drawn from what the summary's are made of. */
typedef void inquiry_printer(const struct page *page, const struct inquiry *inquiry);

inquiry_printer print_top_down, print_bottom_up, print_containment, print_annotations;
inquiry_printer print_graph, print_cpus, print_events;

/* "shares of 1.25 s of wall time" or "shares of 12,345 page_faults (estimated)". */
struct phrase say_weighing(const struct inquiry *inquiry, double whole);

/* "1.50/2.00": a row's effective against its nominal; "-" if there was no such time. */
struct phrase say_parallelism(const json_t *row);

/* Like say_time(), but "-" for nothing, so that a column of nothing is left out. */
struct word say_any_time(double ns);
struct word say_any_share(double part, double whole);

#endif
