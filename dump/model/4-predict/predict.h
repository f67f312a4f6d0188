/* How long the run would take on some number of CPUs, with some edits. Every gain comes from here.
 */
#ifndef QPROF_MODEL_PREDICT_H
#define QPROF_MODEL_PREDICT_H

#include "dump/model/1-run/run.h"
#include "dump/model/3-suspects/edits.h"

/* The wall time, less that of qprof's hooks and wrappers. `edits` may be NULL. */
double predict(const struct model_run *run, double cpus, const edit_list *edits);

/* A speed-up, and the range that four in five measured ones lie in. */
struct gain {
	double speedup, low, high;
};

/* Of `after_ns` against `before_ns`, two predictions of which either may be for `cpus`. */
struct gain gain_between(const struct model_run *run, double cpus, double before_ns,
			 double after_ns);

/* With the wider range of a fix whose saving is known only roughly. */
struct gain gain_roughly(struct gain gain);

#endif
