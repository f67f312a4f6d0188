/* Follows the launch's processes from cgroup to cgroup, and the limits that they meet there. */
#ifndef QPROF_SAMPLE_QUOTAS_H
#define QPROF_SAMPLE_QUOTAS_H

#include "dedicated/placement/quota.h"
#include "lib/common/intern.h"

struct quotas {
	const char *root;
	struct intern cgroups; /* a path -> struct known_cgroup */
	struct intern limits;  /* a quota and its directory -> struct limit */
	uint64_t round;        /* how many times they have been settled, plus 1 */
	uint64_t demand_ns;
};

/* `root` is "" outside tests. */
void quotas_init(struct quotas *quotas, const char *root);
void quotas_free(struct quotas *quotas);

/*
 * The limit that the process is under now, as an id, or -1 if there is none. `last` is the answer
 * if it has gone. A pid of 0 is this process.
 */
int32_t quotas_follow(struct quotas *quotas, pid_t pid, int32_t last);

/* A thread under this limit, or under none, wanted a CPU for so long. It may be for no time. */
void quotas_add_demand(struct quotas *quotas, int32_t limit, uint64_t time_ns);

/* Ends a round. Returns the throttling during it, by the limits that were named in it. */
struct throttling quotas_settle(struct quotas *quotas);

/* The limit under which nearly all the demand so far arose; zeros if there is no such one. */
struct quota quotas_prevailing(const struct quotas *quotas);

#endif
