/* The stacks of a view, each weighed by a kind of time or by an event. */
#ifndef QPROF_DUMP_WEIGHING_H
#define QPROF_DUMP_WEIGHING_H

#include "dump/analysis/weights.h"

struct weighing {
	enum metric metric;
	int32_t event;  /* takes the metric's place, unless it is none */
	bool by_amount; /* the event's amount, rather than its count */
};

/* `event` is NULL, or a name that may end in ":count", ":amount" or ":bytes". */
bool weighing_choose(struct weighing *weighing, const struct view *view, enum metric metric,
		     const char *event, struct problem *problem);

/* "normalized", "page_faults" or "allocations:bytes". The caller frees it. */
char *weighing_name(const struct weighing *weighing, const struct profile *profile);

struct cost {
	double weight; /* nanoseconds, or events */
	double busy_ns, wait_ns;
};

static inline void cost_add(struct cost *sum, const struct cost *part)
{
	sum->weight += part->weight;
	sum->busy_ns += part->busy_ns;
	sum->wait_ns += part->wait_ns;
}

/* An event's stack is given as a busy activity that took no time. */
struct weighed_stack {
	struct activity activity;
	struct cost cost;
};

typedef VECTOR(struct weighed_stack) weighed_list;

/* Leaves out the stacks that cost nothing. */
weighed_list weigh_stacks(const struct weighing *weighing, const struct view *view,
			  const struct weights *weights);

#endif
