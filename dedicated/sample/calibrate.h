/*
 * Decides which threads were on a CPU in each snapshot of a window.
 *
 * The kernel says only that a thread is runnable, and afterwards how long it queued. Runnable
 * threads on one CPU take turns by their chances of not having been in the queue, and each thread's
 * turns are scaled so that they add up to the run time that the kernel counted for it.
 */
#ifndef QPROF_SAMPLE_CALIBRATE_H
#define QPROF_SAMPLE_CALIBRATE_H

#include <stdbool.h>
#include <stddef.h>

struct window;

/* What the kernel's state says of a thread's chance to have been on a CPU. */
enum claim {
	CLAIM_FIRM, /* runnable, and working or in a wait that spins */
	CLAIM_WEAK, /* in a wait that sleeps, but runnable or since woken; or just out of a sleep */
	CLAIM_ASLEEP,
	CLAIM_COUNT,
};

/* The books that keep a thread's sampled CPU time in step with the kernel's figure. */
struct cpu_account {
	bool is_measured; /* in this window */
	bool is_final;    /* the thread has ended, so its run time does not lag */
	bool is_in_ticks; /* the kernel rounds its run time down, and keeps no queue time */
	double run_ns;    /* that the kernel counted and no sample has yet shown */
	double queued_ns; /* likewise, of time ready without a CPU */
	double fresh_queued_ns;
	double claimed_ns[CLAIM_COUNT];
	double outvoted_ns; /* firm claims that went to others on the same CPU */
	unsigned samples[CLAIM_COUNT];
	double rate[CLAIM_COUNT]; /* the share of each claim to grant */
	double due_ns[CLAIM_COUNT];
};

/* Sets each sample's state, and settles its task's account. `cpus` bounds the unplaced threads. */
void calibrate_window(struct window *window, size_t cpus);

#endif
