/*
 * What each CPU did. The snapshots say when the program's threads ran. The kernel gives only totals
 * for each of its intervals, so the other uses are shares, in no order.
 */
#ifndef QPROF_DUMP_TIMELINE_H
#define QPROF_DUMP_TIMELINE_H

#include "dump/profile/view.h"

/* With the name in the summary, the words in the report and the mark in its strips. */
#define CPU_USES(X)                                                                                \
	X(USE_PROGRAM, "program", "program", '*')                                                  \
	X(USE_UNSELECTED, "unselected", "unselected", '-')                                         \
	X(USE_IDLE, "idle", "idle", '.')                                                           \
	X(USE_OTHER, "other_processes", "others", '#')                                             \
	X(USE_INTERRUPTS, "interrupts", "interrupts", '!')                                         \
	X(USE_STOLEN, "stolen", "stolen", '$')                                                     \
	X(USE_UNKNOWN, "unknown", "unknown", '?')                                                  \
	X(USE_LEFT_OUT, "left_out", "left out", '_')

enum cpu_use {
	CPU_USES(PROFILE_ENUMERATOR) USE_COUNT
};

struct span {
	int64_t start_ns, end_ns;
	int32_t thread;          /* the selected one that ran, or none */
	float shares[USE_COUNT]; /* they add up to 1 */
};

struct cpu_timeline {
	struct cpu cpu;
	VECTOR(struct span) spans; /* they tile the window */
	double use_ns[USE_COUNT];
};

struct timeline {
	int64_t from_ns, to_ns;
	double interval_ns; /* the mean length of the kernel's intervals, or NAN */
	VECTOR(struct cpu_timeline) cpus;
};

struct timeline timeline_build(const struct view *view);
void timeline_free(struct timeline *timeline);

const char *cpu_use_name(enum cpu_use use);

#endif
