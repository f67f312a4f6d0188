/* The other questions that predictions answer: --what-if, the ceilings and --cores. */
#ifndef QPROF_MODEL_QUESTIONS_H
#define QPROF_MODEL_QUESTIONS_H

#include "dump/model/5-findings/findings.h"

/* Each change is FUNCTION=FACTOR or LOCK=FACTOR. Sets the problem if one is not. */
struct gain predict_what_if(const struct model_run *run, const string_list *changes,
			    struct problem *problem);

/* With any number of cores, the run cannot get more than `speedup` times as fast. */
struct ceiling {
	int32_t object; /* none for the serial code */
	double serial_ns, speedup;
};

typedef VECTOR(struct ceiling) ceiling_list;

/* The lowest first. */
ceiling_list ceilings_find(const struct model_run *run, const suspect_list *suspects);

/* The run on another machine. */
struct projection {
	double cpus;
	struct gain gain; /* against this run */
	finding_list findings;
};

struct projection projection_make(const struct analysis *analysis, double cpus);

/* Which crews are taken to grow with the CPUs, and what cannot be foreseen. The caller frees it. */
char *projection_assumptions(const struct model_run *run);

/* "Beyond about 6 CPUs, log_lock is the limit.", or NULL if nothing can be said. Likewise. */
char *projection_outlook(const struct analysis *analysis);

/* The run in a sentence or two. Likewise. */
char *verdict_make(const struct analysis *analysis);

#endif
