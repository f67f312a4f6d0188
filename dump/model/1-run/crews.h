/*
 * A crew is the threads that do one kind of work: a pool, a stage of a pipeline, the runs of one
 * program, the team of an OpenMP region, or a thread of its own kind.
 */
#ifndef QPROF_MODEL_CREWS_H
#define QPROF_MODEL_CREWS_H

#include "dump/model/1-run/survey.h"

struct crew {
	index_list members; /* threads, ascending; none in the team of a region */
	int32_t region;     /* a function, or none */
	int32_t trunk;      /* the path that nearly all of its members' time lies on */
	int64_t first_ns, last_ns;
};

struct crews {
	VECTOR(struct crew) list;
	int32_t *of_thread;
	int32_t *of_activity; /* the crew whose work it is, whoever does it; or none */
};

struct crews crews_form(const struct survey *survey);
void crews_free(struct crews *crews);

/* A thread works in the team of the region that it is in, and in a pool that it has started. */
static inline int32_t crew_of(const struct crews *crews, const struct sample *sample,
			      int64_t moment_ns)
{
	int32_t own = crews->of_thread[sample->thread];
	int32_t other = crews->of_activity[sample->activity];

	if (other < 0)
		return own;
	const struct crew *crew = &crews->list.items[other];
	bool helps = crew->region < 0 && crews->list.items[own].members.count == 1 &&
		     sample->thread < crew->members.items[0] && moment_ns >= crew->first_ns &&
		     moment_ns < crew->last_ns;

	return crew->region >= 0 || helps ? other : own;
}

#endif
