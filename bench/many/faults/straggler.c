/* One thread has extra work before each barrier. Fixed: all share it. */
#include "bench/faults/fault.h"

static pthread_barrier_t step_barrier;

static void relax_interior(void)
{
	COMPUTE(400000 / cpus);
}

static void refine_boundary(int parts)
{
	COMPUTE(50000 / parts);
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
