/* Says why a thread is asleep, from the system call that it is in. */
#ifndef QPROF_SAMPLE_SLEEPS_H
#define QPROF_SAMPLE_SLEEPS_H

#include "dedicated/sample/procfs.h"

/* Sets `target` to the id of the file's name, or -1. */
enum wait_reason sleep_reason(struct facts *facts, pid_t pid, const struct task_syscall *call,
			      int32_t *target);

#endif
