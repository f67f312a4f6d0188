/* What the kernel says of threads and CPUs. */
#ifndef QPROF_SAMPLE_PROCFS_H
#define QPROF_SAMPLE_PROCFS_H

#include "dedicated/sample/facts.h"

#include <sys/types.h>

struct task_stat {
	char comm[COMM_BYTES];
	char state; /* R, S, D and so on; 0 if unknown */
	pid_t parent_pid;
	int cpu;
	int nice;
	int threads;
	uint64_t faults, major_faults; /* the first include the second */
	uint64_t resident_pages;       /* of its process */
	uint64_t user_ticks;
	uint64_t system_ticks;
	uint64_t children_ticks; /* of those that its process has waited for */
	uint64_t start_stack;    /* 0 if hidden */
	int wait_status;         /* of a zombie; otherwise, or if hidden, -1 */
};

struct task_schedstat {
	uint64_t run_ns;
	uint64_t queued_ns;
	uint64_t slices;
};

struct task_status {
	pid_t pid;
	pid_t own_tid; /* in its own pid namespace */
	uid_t user;
	uid_t effective_user;
};

/* The system call that a thread is asleep in. */
struct task_syscall {
	long number; /* -1 outside any: a page fault */
	uint64_t arguments[6];
	uint64_t sp;
	uint64_t pc;
};

int procfs_open_task(pid_t pid, pid_t tid, const char *file);

bool procfs_parse_stat(const char *text, struct task_stat *stat);
bool procfs_read_stat(int fd, struct task_stat *stat);
bool procfs_read_process(pid_t pid, struct task_stat *stat);
bool procfs_read_schedstat(int fd, struct task_schedstat *schedstat);

/* False if the thread is running, or the file is hidden. */
bool procfs_read_syscall(int fd, struct task_syscall *call);
bool procfs_read_status(pid_t pid, pid_t tid, struct task_status *status);
bool procfs_read_switches(pid_t pid, pid_t tid, struct thread_totals *totals);

/* Returns how many bytes of the other process it could read, or -1. */
ssize_t procfs_read_memory(pid_t pid, uint64_t address, void *buffer, size_t bytes);

/* Totals since boot by CPU id. Those of a CPU that is offline stay as they were. */
void procfs_read_cpu_times(int fd, struct cpu_times *times, size_t count);

/* The unit of the times in stat files. */
uint64_t procfs_tick_ns(void);

#endif
