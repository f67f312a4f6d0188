/*
 * The conclusions that are drawn from a view. Times are nanoseconds, lists have the most important
 * entry first, and a figure that is not known is NAN.
 */
#ifndef QPROF_DUMP_ANALYSIS_H
#define QPROF_DUMP_ANALYSIS_H

#include "dump/analysis/deadlocks.h"
#include "dump/analysis/functions.h"
#include "dump/analysis/objects.h"
#include "dump/analysis/tables.h"
#include "dump/model/2-ledger/ledger.h"
#include "dump/model/5-findings/questions.h"

/* What went unseen or limits trust. */
struct warning {
	const char *code;
	char *message;
	int64_t count; /* of the things that it is about */
};

struct analysis {
	const struct view *view;
	const struct profile *profile;
	double cpus; /* that affinity and quota allow */
	struct weights weights;
	struct model_run run;
	struct ledger ledger;
	suspect_list suspects;
	function_table functions;
	struct object_table objects;
	thread_table threads, groups;
	region_table regions;
	kernel_wait_table kernel_waits;
	finding_list findings;
	deadlock_list deadlocks;
	ceiling_list ceilings;
	VECTOR(struct warning) warnings;
	char *verdict; /* the run in a sentence or two */
};

struct analysis *analysis_run(const struct view *view);
void analysis_free(struct analysis *analysis);

/* The recorded time in the view; the whole run if it was too short for a snapshot. */
double analysis_wall_ns(const struct analysis *analysis);

/* How many independent looks at the program the view's figures rest on. */
double analysis_snapshots(const struct analysis *analysis);

/* The 95% bound on the sampling error of a share of wall time, as a share of wall time. */
double sampling_error(const struct analysis *analysis, double share);

/* Fills in `warnings`. */
void warnings_collect(struct analysis *analysis);

#endif
