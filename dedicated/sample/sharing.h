/* Finds the cache lines that threads take from each other, among the addresses of stack samples. */
#ifndef QPROF_SAMPLE_SHARING_H
#define QPROF_SAMPLE_SHARING_H

#include "dedicated/sample/source.h"
#include "dedicated/sample/sweeps.h"

struct recording;
struct task;

/* The latest touches, chained by a hash of their line. All zeros is an empty log. */
struct touch_log {
	struct logged_touch *touches;
	uint32_t *latest; /* for each hash, the number of a touch, from 1 */
	uint32_t count;
	struct sweep_log sweeps;
};

struct task_sharing {
	struct visit {
		uint64_t time_ns, pc;
	} visits[4 * NEARBY_MOMENTS]; /* its latest samples that show no busy-wait */
	unsigned visit_count;
	struct rounds latest_rounds;     /* of any store, shared or not */
	uint64_t latest_ns, interval_ns; /* of its latest sample, and since the one before */
	struct rounds rounds;            /* at its latest update that had them */
	uint64_t rounds_ns, update_ns;   /* when that was; what its updates since stand for */
	uint64_t loop_ns;                /* what all the samples stand for */
	struct sweep sweeps[SWEEPS_PER_THREAD];
	int32_t sweep_site; /* of its latest write in one, from 1 */
};

/* Takes each of the task's samples. If other threads use its line, marks it with its site. */
void sharing_note(struct recording *recording, struct task *task, struct stack_sample *sample,
		  double weight);

int32_t sharing_first_partner(const struct facts *facts, int32_t site);

static inline struct sharing_evidence *evidence_at(const struct facts *facts, int32_t site)
{
	return intern_value(&facts->sharing_sites, site);
}

#endif
