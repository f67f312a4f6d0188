/* One thread has extra work before each barrier. Fixed: all share it. */
#include "bench/many/faults/steady.h"

static pthread_barrier_t step_barrier;

static void relax_interior(void)
{
	WORK(400000.0 / cpus);
}

static void refine_boundary(int parts)
{
	WORK(50000.0 / parts);
}

static void *simulate(void *index)
{
	for (int step = 0; step < 6; step++) {
		relax_interior();
		if (fixed || index_of(index) == 0)
			refine_boundary(fixed ? cpus : 1);
		pthread_barrier_wait(&step_barrier);
	}
	return NULL;
}

static void run(void)
{
	pthread_barrier_init(&step_barrier, NULL, cpus);
	team_run(cpus, simulate);
}
