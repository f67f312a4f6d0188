/* A running process that the sampler is to attach to. */
#ifndef QPROF_SERVE_TARGET_H
#define QPROF_SERVE_TARGET_H

#include "lib/contract/session.h"

#include <stdbool.h>

struct target {
	pid_t pid;
	char **command;
	char **environment;
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE]; /* that it was given */
};

/* `pid` may be that of any of its threads. Says why, and returns false, if it cannot be watched. */
bool target_open(struct target *target, pid_t pid);

/* Prints a line for each thing that the kernel will not show of it. */
void target_warn(const struct target *target, bool wants_stacks);

#endif
