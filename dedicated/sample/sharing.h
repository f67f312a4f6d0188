/* Finds the cache lines that threads take from each other, among the addresses of stack samples. */
#ifndef QPROF_SAMPLE_SHARING_H
#define QPROF_SAMPLE_SHARING_H

#include "dedicated/sample/source.h"

struct recording;
struct task;

/* The latest touches, chained by a hash of their line. All zeros is an empty log. */
struct touch_log {
	struct logged_touch *touches;
	uint32_t *latest; /* for each hash, the number of a touch, from 1 */
	uint32_t count;
};

/*
 * Logs the sample's touch. If other threads use its line, marks the sample with its site.
 * `interval_ns` is the time since the thread's last sample.
 */
void sharing_note(struct recording *recording, const struct task *task, struct stack_sample *sample,
		  uint64_t interval_ns);

#define NOT_SHARED WASTE_KIND_COUNT

/* For each site, the verdict on it and its partners. The caller frees them. */
enum waste_kind *sharing_judge(const struct facts *facts);

int32_t sharing_first_partner(const struct facts *facts, int32_t site);

static inline struct sharing_evidence *evidence_at(const struct facts *facts, int32_t site)
{
	return intern_value(&facts->sharing_sites, site);
}

#endif
