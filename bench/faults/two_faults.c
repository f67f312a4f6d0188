/* A saturated lock, and a shorter serial phase. `second-fixed` makes that phase parallel. */
#include "bench/faults/fault.h"

static pthread_mutex_t graph_lock = PTHREAD_MUTEX_INITIALIZER;
static long edges;
static long pages = 180;

static void *link_edges(void *unused)
{
	while (take_one(&edges)) {
		if (!fixed)
			pthread_mutex_lock(&graph_lock);
		COMPUTE(500);
		if (!fixed)
			pthread_mutex_unlock(&graph_lock);
	}
	return unused;
}

static void *format_output(void *unused)
{
	while (take_one(&pages))
		COMPUTE(1000);
	return unused;
}

static void run(void)
{
	edges = 450L * cpus;
	team_run(cpus, link_edges);
	team_run(second_fixed ? cpus : 1, format_output);
}
