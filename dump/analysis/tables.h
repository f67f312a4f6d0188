/* Time by thread, by group of threads, by OpenMP region and by wait in the kernel. */
#ifndef QPROF_DUMP_TABLES_H
#define QPROF_DUMP_TABLES_H

#include "dump/analysis/weights.h"

struct thread_row {
	const char *name;
	int32_t thread; /* of a group, its first */
	double count;
	double state_ns[STATE_COUNT];
	double user_ns, system_ns; /* known for the whole run only */
};

typedef VECTOR(struct thread_row) thread_table;

/* Both by busy time. */
thread_table threads_tabulate(const struct view *view, const struct weights *weights);
thread_table groups_tabulate(const struct profile *profile, const thread_table *threads);

struct region_row {
	int32_t function;
	double executions, wall_ns, members, team_ns, work_ns, barrier_ns, lock_ns, task_ns;
};

typedef VECTOR(struct region_row) region_table;

/* By wall time. Empty unless the view is exact. */
region_table regions_tabulate(const struct view *view);

struct kernel_wait {
	enum wait_reason reason;
	int32_t target, location; /* or none */
	double blocked_ns;
};

typedef VECTOR(struct kernel_wait) kernel_wait_table;

/* Waits that are not for an object, by reason, target and function; the longest first. */
kernel_wait_table kernel_waits_tabulate(const struct weights *weights);

#endif
