/* A decoy: a long queue for a lock while all CPUs are busy. The fault is the serial end. */
#include "bench/faults/fault.h"

static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static long jobs;
static long sections = 200;

static void *update_statistics(void *unused)
{
	while (take_one(&jobs)) {
		pthread_mutex_lock(&stats_lock);
		COMPUTE(500);
		pthread_mutex_unlock(&stats_lock);
	}
	return unused;
}

static void *trace_rays(void *unused)
{
	while (take_one(&jobs))
		COMPUTE(500);
	return unused;
}

static void *write_report(void *unused)
{
	while (take_one(&sections))
		COMPUTE(1000);
	return unused;
}

static void run(void)
{
	jobs = 800L * cpus;

	struct team statisticians = team_start(6, update_statistics);

	team_run(2 * cpus, trace_rays);
	team_join(statisticians);
	team_run(fixed ? cpus : 1, write_report);
}
