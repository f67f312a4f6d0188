/* A finding with the phrases that advice is made of. */
#ifndef QPROF_DUMP_BRIEF_H
#define QPROF_DUMP_BRIEF_H

#include "dump/analysis/analysis.h"
#include "dump/analysis/words.h"

/* A share of the evidence that makes one explanation the main one. */
#define MAJORITY 0.5

struct brief {
	const struct analysis *analysis;
	const struct profile *profile;
	const struct finding *finding;
	const struct object_row *row; /* or NULL */
	struct phrase object, culprit;
	const char *function;
	struct word culprit_share;
};

struct advice {
	struct phrase title, evidence, hint;
};

double evidence_share(const struct brief *brief, double part_ns);

/* " (under deflate)" if the function to blame has no symbol but a caller has; or nothing. */
struct phrase say_named_caller(const struct brief *brief);

/* In advice_waits.c: threads wait for each other, or in the kernel. */
struct advice advise_on_contention(const struct brief *brief);
struct advice advise_on_imbalance(const struct brief *brief);
struct advice advise_on_starvation(const struct brief *brief);
struct advice advise_on_kernel_wait(const struct brief *brief);

/* In advice_threads.c: the threads do not match the CPUs. */
struct advice advise_on_serial(const struct brief *brief);
struct advice advise_on_too_few_threads(const struct brief *brief);
struct advice advise_on_oversubscription(const struct brief *brief);
struct advice advise_on_binding(const struct brief *brief);
struct advice advise_on_no_cpu(const struct brief *brief);

#endif
