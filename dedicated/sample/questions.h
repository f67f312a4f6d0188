/* What a snapshot asks the kernel about each thread. Asking is most of what sampling costs. */
#ifndef QPROF_SAMPLE_QUESTIONS_H
#define QPROF_SAMPLE_QUESTIONS_H

#include "lib/common/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct recording;
struct snapshot;

/* Once it has been put, a sighting's question says what was in fact read. */
enum kernel_question {
	ASK_STATE,
	ASK_IF_IT_RAN,  /* its run time, and its state only if it has had a CPU since */
	ASK_IF_ANY_RAN, /* that, only if its process has used time that the others do not explain */
	ASK_NOTHING,
};

struct task_questions {
	uint64_t longest_sleep_ns; /* that it has woken from */
	bool was_asked;            /* in its last snapshot */
};

/* A process with so many deep sleepers that one look at its CPU clock is cheaper than asking. */
struct dormitory {
	size_t first, count; /* its sightings */
	clockid_t clock;
	int64_t unexplained_ns; /* its image's */
	int64_t cpu_ns;         /* by the clock, or -1 */
	bool was_searched;
};

typedef VECTOR(struct dormitory) dormitory_list;

/* Call it with the lock, while the tasks may be read. */
void questions_plan(const struct recording *recording, struct snapshot *snapshot);

/* Call it without the lock. */
void questions_ask(struct snapshot *snapshot);

/* With the lock again, before the answers are used: another sampler may have had newer ones. */
void questions_settle(struct recording *recording, struct snapshot *snapshot);

#endif
