/*
 * A run has few snapshots, and on shared CPUs they favour the moments when a thread blocks. So the
 * kernel's CPU time for each thread sets the sizes in a prediction, and the snapshots the shares.
 */
#ifndef QPROF_DUMP_CORRECTIONS_H
#define QPROF_DUMP_CORRECTIONS_H

#include "dump/analysis/weights.h"

/* The most CPU time that going to sleep in the kernel and waking again takes; or waking another. */
#define SLEEP_AND_WAKE_NS 10e3

struct thread_correction {
	double busy_scale, rest_scale; /* true time over sampled time; 1 if unknown */
	bool background;
};

struct corrections {
	/* What the snapshots missed of CPU time, and of busy time. Negative if they saw too much.
	 */
	double missed_cpu_ns, missed_busy_ns;
	double wakeups; /* 0 if unknown */
	struct thread_correction *threads;
	double *longest_wait_ns; /* for each object; INFINITY if unknown */
};

/* Corrects nothing in a view of part of the run. */
void corrections_measure(struct corrections *corrections, const struct view *view,
			 const struct weights *weights);
void corrections_free(struct corrections *corrections);

/* Do its waiters go straight to sleep, so that they are on a CPU only to block and to wake? */
bool object_sleeps_in_kernel(const struct profile *profile, int32_t object);

#endif
