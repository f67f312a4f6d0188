/* qprof-dump's command line. To add an option, add a field here and a row in options.c. */
#ifndef QPROF_DUMP_OPTIONS_H
#define QPROF_DUMP_OPTIONS_H

#include "dump/drill/sorting.h"

#include <stdio.h>

struct options {
	string_list paths; /* never empty */
	const char *format, *output, *color;
	struct selection selection;
	string_list spin, wait, what_if, fail_if;
	index_list cores;
	enum metric weight;
	const char *event; /* what --weight names, if that is no metric */
	enum sort_key sort;
	const char *annotate, *source_dir;
	int top; /* rows of a table; 0 for each table's default */
	/* Sections of the text report. */
	bool all, functions, graph, objects, threads, processes, regions, io, parallelism, trust;
	bool top_down, bottom_up, containment, modules, priorities, stages, cpus, events;
	const char *detail; /* the name of an option for more detail that was given, or NULL */
	double work[2];     /* done before and after, for --diff; 0 if not given */
	bool diff, scaling, per_stage;
	bool help, version;
};

/* Free the options even after a failure. */
bool options_parse(struct options *options, int argc, char **argv, struct problem *problem);
void options_free(struct options *options);
void options_print_help(FILE *out);

#endif
