/* The CPU quota of a process's cgroup, version 1 or 2. `root` is "" outside tests. */
#ifndef QPROF_PLACEMENT_QUOTA_H
#define QPROF_PLACEMENT_QUOTA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	int version;
	char *path;         /* within its hierarchy, as this process's namespace has it */
	char *directory;    /* where that is mounted, or NULL */
	size_t mount_bytes; /* the part of `directory` that is the mount point */
};

struct quota {
	uint64_t quota_ns; /* 0 if there is none */
	uint64_t period_ns;
	size_t directory_bytes; /* the part of the cgroup's directory that names the one with it */
};

struct throttling {
	uint64_t periods;
	uint64_t throttled_periods;
	uint64_t throttled_ns;
};

/* Sets the version and the path, or returns false. A pid of 0 is this process. */
bool cgroup_of_process(struct cgroup *cgroup, const char *root, pid_t pid);

/* Sets the rest. This reads the whole table of mounts. */
void cgroup_locate(struct cgroup *cgroup, const char *root);
void cgroup_free(struct cgroup *cgroup);

/* The tightest limit among the cgroup and its ancestors. */
struct quota quota_of_cgroup(const struct cgroup *cgroup);

/* Totals since the cgroup in `directory` was made. */
bool quota_read_throttling(const char *directory, struct throttling *throttling);

#endif
