/* The report for a terminal. With no section asked for, it is one screen that gives the answer. */
#ifndef QPROF_DUMP_TEXT_H
#define QPROF_DUMP_TEXT_H

#include "dump/drill/inquiry.h"
#include "dump/formats.h"
#include "dump/text/page.h"

format_writer text_write;

typedef void section_printer(const struct page *page, const struct analysis *analysis);

/* Parts of the first screen. */
section_printer print_title, print_deadlocks, print_findings, print_ledger, print_warnings;
section_printer print_outlook;
section_printer print_top_functions, print_top_objects, print_top_regions, print_top_stages;

/* Sections that an option asks for. */
section_printer print_functions, print_graph, print_objects, print_threads, print_regions;
section_printer print_kernel_waits, print_parallelism, print_trust;

/* Sections that depend on further options. */
typedef void inquiry_printer(const struct page *page, const struct inquiry *inquiry);

inquiry_printer print_top_down, print_bottom_up, print_containment, print_annotations;
inquiry_printer print_modules, print_priorities, print_stages, print_cpus, print_events;
inquiry_printer print_processes;

void print_what_if(const struct page *page, const struct analysis *analysis,
		   const string_list *changes, struct gain gain);
void print_projections(const struct page *page, const struct analysis *analysis,
		       const index_list *cores);

/* "1.4× to 1.8×". */
struct phrase say_range(struct gain gain);

/* "shares of 1.25 s of wall time" or "shares of 12,345 page_faults (estimated)". */
struct phrase say_weighing(const struct inquiry *inquiry, double whole);

/* "1.50/2.00": effective against nominal; "-" if there was no such time. */
struct phrase say_parallelism(const struct parallelism *parallelism);

/* Like say_time(), but "-" for nothing, so that a column of nothing is left out. */
struct word say_any_time(double ns);
struct word say_any_share(double part, double whole);

#endif
