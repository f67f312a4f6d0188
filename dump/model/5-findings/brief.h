/* A suspect's clues, summed up, with the phrases that advice is made of. */
#ifndef QPROF_MODEL_BRIEF_H
#define QPROF_MODEL_BRIEF_H

#include "dump/analysis/analysis.h"
#include "dump/analysis/words.h"

struct brief {
	const struct analysis *analysis;
	const struct model_run *run;
	const struct profile *profile;
	const struct suspect *suspect;
	double cpus, speedup;

	/* The clues. All times are parts of `evidence_ns`. */
	double evidence_ns;
	charge_list culprits;
	double reason_ns[REASON_COUNT], handoff_ns;
	double fork_ns;                 /* in starting and ending OpenMP regions */
	double personal_ns;             /* in work that no other thread of the crew does */
	const struct entry *main_entry; /* the one with the most in the main crew, or NULL */
	int32_t thread;                 /* likewise, or none */
	double thread_ns;

	int32_t function, location, process; /* or none */
	const struct object_row *row;        /* or NULL */
	struct phrase object, culprit;
	const char *name; /* of the function */
	struct word culprit_share;
};

struct advice {
	struct phrase title, evidence, hint;
};

struct brief brief_prepare(const struct analysis *analysis, const struct suspect *suspect,
			   double cpus, double speedup);
void brief_free(struct brief *brief);

double evidence_share(const struct brief *brief, double part_ns);

/* "41% of the run". */
struct phrase say_duration(const struct brief *brief);

/* " (under deflate)" if the function to blame has no symbol but a caller has; or nothing. */
struct phrase say_named_caller(const struct brief *brief);

/* A process's arguments, cut to fit in a sentence. */
struct phrase say_command(const struct profile *profile, int32_t process);

/* "; the process is `gzip -6`" where there are several; or nothing. */
struct phrase say_in_process(const struct brief *brief);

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

/* In advice_sharing.c. */
struct advice advise_on_false_sharing(const struct brief *brief);
struct advice advise_on_true_sharing(const struct brief *brief);

/* In advice_waste.c. "43% of the time on CPUs". */
struct phrase say_wasted(const struct brief *brief);
struct advice advise_on_waste(const struct brief *brief);

/* In advice_habits.c. The phrase is a sentence, or empty. */
struct phrase say_cost_of_lock(const struct brief *brief);
struct advice advise_on_known_lock(const struct brief *brief);
struct advice advise_on_herd(const struct brief *brief);
struct advice advise_on_granularity(const struct brief *brief);
struct advice advise_on_paging(const struct brief *brief);

#endif
