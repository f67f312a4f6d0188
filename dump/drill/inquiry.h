/* What the options ask of one analysis, checked before anything is written. */
#ifndef QPROF_DUMP_INQUIRY_H
#define QPROF_DUMP_INQUIRY_H

#include "dump/drill/lines.h"
#include "dump/drill/tree.h"
#include "dump/options.h"

struct inquiry {
	const struct analysis *analysis;
	const struct options *options;
	struct weighing weighing;
	char *weight_name;
	struct annotations annotations; /* for --annotate */
};

/* Fails on an event or a function that the profile lacks. Close it only after success. */
bool inquiry_open(struct inquiry *inquiry, const struct analysis *analysis,
		  const struct options *options, struct problem *problem);
void inquiry_close(struct inquiry *inquiry);

/* --top takes the place of `smallest_share`. */
struct tree inquiry_tree(const struct inquiry *inquiry, tree_builder *build, double smallest_share);

/* Are the weights estimates of an event's numbers? */
bool inquiry_is_estimate(const struct inquiry *inquiry);

#endif
