/* Says why a thread is asleep, from the system call that it is in. */
#ifndef QPROF_SAMPLE_SLEEPS_H
#define QPROF_SAMPLE_SLEEPS_H

#include "dedicated/sample/procfs.h"

/* Sets `target` to the id of the file's name, or -1. */
enum wait_reason sleep_reason(struct facts *facts, pid_t pid, const struct task_syscall *call,
			      int32_t *target);

/*
 * Makes up a system call like the one that a thread sleeps in, from the name of the kernel's
 * function. That needs no permission to trace it.
 */
bool sleep_from_channel(pid_t pid, pid_t tid, struct task_syscall *call);

bool sleep_only_passes_time(const struct task_syscall *call);

#endif
