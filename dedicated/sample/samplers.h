/* The threads that take snapshots: where they run, and how often. */
#ifndef QPROF_SAMPLE_SAMPLERS_H
#define QPROF_SAMPLE_SAMPLERS_H

#include "dedicated/placement/placement.h"
#include "dedicated/sample/backlog.h"

struct sampler {
	struct samplers *samplers;
	pthread_t thread;
	int cpu; /* that it is pinned to, or -1 */
	enum seat seat;
	uint64_t moment_ns; /* that it is to take or is taking; UINT64_MAX if none */
	uint64_t spun_ns;   /* for the lock, since it last accounted for its time */
};

/* Under the recording's lock, but for `threads`. */
struct samplers {
	struct recording *recording;
	const struct placement *placement;
	VECTOR(struct sampler) threads;
	struct backlog backlog;
	uint32_t is_ending; /* a futex */
	uint64_t shortest_interval_ns;
	bool rate_is_fixed;
	uint64_t next_ns;    /* the last moment handed out */
	double effort;       /* of a recent snapshot */
	double unit_cost_ns; /* the CPU time for each unit of that */
	uint64_t process_cpu_ns;
	double debt_ns; /* CPU time spent beyond the budget */
	uint64_t recorded_ns;
	unsigned short random[3];
};

/* One thread for each of the `dedicated` CPUs, or else one that moves. `rate_hz` 0 adapts. */
void samplers_start(struct samplers *samplers, struct recording *recording,
		    const struct placement *placement, const int *dedicated, size_t dedicated_count,
		    unsigned rate_hz);

/* Call it without the lock. */
void samplers_stop(struct samplers *samplers);

#endif
