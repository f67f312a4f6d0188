/*
 * The kernel's tick stops all CPUs at nearly one moment. In the microsecond that the others have
 * already stopped, a thread has a shared cache line to itself, so about half of its stacks show
 * none of that cost. For a thread that shares a line, a perf event notes where it is at other
 * moments, and its stacks are weighted to agree. Where the kernel refuses that, the cost is
 * understated.
 */
#ifndef QPROF_SAMPLE_TICK_BIAS_H
#define QPROF_SAMPLE_TICK_BIAS_H

#include "dedicated/sample/source.h"

#include <linux/perf_event.h>

/* How often each way of sampling found an instruction. */
struct place_hits {
	double ticks, events;
	bool is_in_kernel; /* which the event does not sample */
};

/* All zeros is that of a new thread. */
struct tick_bias {
	struct perf_event_mmap_page *ring; /* or NULL, while the event is closed */
	int fd;
	uint64_t opened_ns;
	unsigned suspicion;
	uint64_t switches; /* of the thread, so far */
	double switches_per_tick;
	struct intern places; /* an address -> struct place_hits */
};

/* Counts a stack from a tick, and returns how many stacks it should stand for. */
double tick_bias_weigh(struct tick_bias *bias, const struct inspection *inspection);

/* Takes each stack once it has been weighed, and opens or closes the event. */
void tick_bias_watch(struct tick_bias *bias, pid_t tid, uint64_t switches, unsigned rival_touches,
		     uint64_t time_ns);

void tick_bias_free(struct tick_bias *bias);

#endif
