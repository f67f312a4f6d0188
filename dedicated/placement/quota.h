/* The CPU quota of this process's cgroup, version 1 or 2. */
#ifndef QPROF_PLACEMENT_QUOTA_H
#define QPROF_PLACEMENT_QUOTA_H

#include <stdbool.h>
#include <stdint.h>

struct quota {
	uint64_t quota_ns; /* 0 if there is none */
	uint64_t period_ns;
	int stat_fd;
};

struct throttling {
	uint64_t periods;
	uint64_t throttled_periods;
	uint64_t throttled_ns;
};

/* Finds the tightest limit among the cgroup and its ancestors. `root` is "" outside tests. */
void quota_open(struct quota *quota, const char *root);
void quota_close(struct quota *quota);

/* Totals since the cgroup was made. */
bool quota_read_throttling(const struct quota *quota, struct throttling *throttling);

#endif
