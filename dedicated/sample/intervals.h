/* The kernel's totals per CPU, and the cgroup's throttling, over stretches of the run. */
#ifndef QPROF_SAMPLE_INTERVALS_H
#define QPROF_SAMPLE_INTERVALS_H

#include "dedicated/sample/facts.h"

#include <hwloc.h>

struct intervals {
	struct facts *facts;
	hwloc_const_bitmap_t reserved; /* by --dedicate; may be NULL */
	int cpu_times_fd;
	size_t cpu_count;
	struct cpu_times *cpu_times; /* the last reading, by CPU id */
	uint64_t length_ns;
	double idle_cpus;     /* of the allowed ones, lately, whoever uses the rest */
	uint64_t overhead_ns; /* not yet in an interval */
};

/* Takes the readings that the first interval starts from. */
void intervals_start(struct intervals *intervals, struct facts *facts);

/* Accounts for the time up to `until_ns`. */
void intervals_add(struct intervals *intervals, uint64_t until_ns, struct throttling throttling);

#endif
