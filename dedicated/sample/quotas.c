#include "dedicated/sample/quotas.h"

#include "lib/common/memory.h"

#include <stdlib.h>
#include <string.h>

/* Past this many of either, a new one counts as no limit. Its throttling shows as ready time. */
#define MAX_KNOWN 4096
/* The rest, such as a launcher's start before it enters the cgroup, changes no conclusion. */
#define PREVAILING_SHARE 0.9

struct known_cgroup {
	struct cgroup cgroup;
	int32_t limit;
	uint64_t round; /* in which that was read */
};

/* A quota that is changed becomes another limit. */
struct limit {
	struct quota quota;
	char *directory;
	struct throttling throttling; /* the last reading */
	uint64_t read_round;          /* the round that it is the start of */
	uint64_t named_round;
	uint64_t demand_ns;
};

void quotas_init(struct quotas *quotas, const char *root)
{
	*quotas = (struct quotas){root, INTERN_WITH(struct known_cgroup), INTERN_WITH(struct limit),
				  .round = 1};
}

static struct limit *limit_at(const struct quotas *quotas, int32_t id)
{
	return intern_value(&quotas->limits, id);
}

void quotas_free(struct quotas *quotas)
{
	for (int32_t id = 0; id < (int32_t)quotas->cgroups.count; id++)
		cgroup_free(&((struct known_cgroup *)intern_value(&quotas->cgroups, id))->cgroup);
	for (int32_t id = 0; id < (int32_t)quotas->limits.count; id++)
		free(limit_at(quotas, id)->directory);
	intern_clear(&quotas->cgroups);
	intern_clear(&quotas->limits);
}

static int32_t find_or_add(struct intern *table, const char *key)
{
	return table->count < MAX_KNOWN ? intern_add(table, key, strlen(key), NULL)
					: intern_find(table, key, strlen(key));
}

static int32_t read_limit(struct quotas *quotas, const struct cgroup *cgroup)
{
	struct quota quota = quota_of_cgroup(cgroup);

	if (!quota.quota_ns)
		return -1;

	int bytes = (int)quota.directory_bytes;
	char *key = xasprintf("%llu %llu %.*s", (unsigned long long)quota.quota_ns,
			      (unsigned long long)quota.period_ns, bytes, cgroup->directory);
	int32_t id = find_or_add(&quotas->limits, key);

	free(key);
	if (id >= 0 && !limit_at(quotas, id)->directory)
		*limit_at(quotas, id) = (struct limit){
			quota, .directory = xasprintf("%.*s", bytes, cgroup->directory)};
	return id;
}

static int32_t limit_of(struct quotas *quotas, const struct cgroup *cgroup)
{
	int32_t id = find_or_add(&quotas->cgroups, cgroup->path);

	if (id < 0)
		return -1;

	struct known_cgroup *known = intern_value(&quotas->cgroups, id);

	if (!known->round) {
		known->cgroup = (struct cgroup){cgroup->version, .path = xstrdup(cgroup->path)};
		cgroup_locate(&known->cgroup, quotas->root);
	}
	if (known->round != quotas->round)
		known->limit = read_limit(quotas, &known->cgroup);
	known->round = quotas->round;
	return known->limit;
}

int32_t quotas_follow(struct quotas *quotas, pid_t pid, int32_t last)
{
	struct cgroup cgroup;
	int32_t id =
		cgroup_of_process(&cgroup, quotas->root, pid) ? limit_of(quotas, &cgroup) : last;

	cgroup_free(&cgroup);
	quotas_add_demand(quotas, id, 0);
	return id;
}

void quotas_add_demand(struct quotas *quotas, int32_t id, uint64_t time_ns)
{
	quotas->demand_ns += time_ns;
	if (id < 0)
		return;

	struct limit *limit = limit_at(quotas, id);

	/* What it did before the launch was under it is not the launch's. */
	if (limit->read_round != quotas->round)
		quota_read_throttling(limit->directory, &limit->throttling);
	limit->read_round = limit->named_round = quotas->round;
	limit->demand_ns += time_ns;
}

static uint64_t increase(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

struct throttling quotas_settle(struct quotas *quotas)
{
	struct throttling sum = {0};

	for (int32_t id = 0; id < (int32_t)quotas->limits.count; id++) {
		struct limit *limit = limit_at(quotas, id);
		struct throttling now;

		if (limit->named_round != quotas->round ||
		    !quota_read_throttling(limit->directory, &now))
			continue;
		sum.periods += increase(limit->throttling.periods, now.periods);
		sum.throttled_periods +=
			increase(limit->throttling.throttled_periods, now.throttled_periods);
		sum.throttled_ns += increase(limit->throttling.throttled_ns, now.throttled_ns);
		limit->throttling = now;
		limit->read_round++;
	}
	quotas->round++;
	return sum;
}

struct quota quotas_prevailing(const struct quotas *quotas)
{
	for (int32_t id = 0; id < (int32_t)quotas->limits.count; id++) {
		const struct limit *limit = limit_at(quotas, id);

		/* With no demand yet, it is the first process's. */
		if ((double)limit->demand_ns >= PREVAILING_SHARE * (double)quotas->demand_ns)
			return limit->quota;
	}
	return (struct quota){0};
}
