/* What may be keeping the run from being faster: each a cause, a place, and the edits that fix it.
 */
#ifndef QPROF_MODEL_SUSPECTS_H
#define QPROF_MODEL_SUSPECTS_H

#include "dump/model/1-run/run.h"
#include "dump/model/3-suspects/edits.h"

/* Tells apart the suspects of one cause. */
enum remedy {
	REMEDY_USUAL,
	REMEDY_WAKE_LESS,
	REMEDY_PREFER_WRITERS,
	REMEDY_OVERLAP,      /* two crews take turns */
	REMEDY_MORE_JOBS,    /* threads or processes are started too few at a time */
	REMEDY_MORE_COPIES,  /* the serial code is not the user's to change */
	REMEDY_WIDER_POOL,   /* a pool or an OpenMP team */
	REMEDY_WIDER_STAGES, /* several crews, none of which would gain alone */
	REMEDY_RAISE_QUOTA,
	REMEDY_RAISE_PARTS_QUOTA, /* one that is not the whole launch's */
	REMEDY_ALLOW_MORE_CPUS,   /* than the launcher did */
	REMEDY_EQUAL_CORES,
	REMEDY_OWN_CORES,
	REMEDY_STEER_INTERRUPTS,
};

/* What the suspect's threads were doing, or those that they waited for. */
struct clue {
	int32_t root; /* an entry, or an enum no_thread */
	double time_ns;
};

struct suspect {
	enum cause cause;
	enum remedy remedy;
	int32_t object;   /* or none */
	int32_t location; /* the place to change; or none if the clues are to say */
	int32_t function; /* likewise */
	int32_t launcher; /* the process that starts the jobs, or none */
	int32_t waste;    /* that it removes, or none */
	int32_t cpus[2];  /* examples, where the hardware is to blame; or how many to allow */
	edit_list edits;
	edit_list unblocking; /* of a lock: these end the sleeps and I/O under it as well */
	VECTOR(struct clue) clues;
	double wall_ns, lost_ns;
	double cost_ns; /* CPU time that goes with its waits */
	bool is_rough;  /* the samples do not part it cleanly from work */
};

typedef VECTOR(struct suspect) suspect_list;

/* Includes those that cost nothing yet, but may on more CPUs. */
suspect_list suspects_find(const struct model_run *run);
void suspects_free(suspect_list *suspects);

#endif
