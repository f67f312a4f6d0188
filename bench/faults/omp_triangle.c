/* A static schedule over rows that grow. Fixed: the rows are dealt out in turn. */
#include "bench/faults/fault.h"

#include <omp.h>

#define ROWS 200

static void interact_row(int row)
{
	COMPUTE(row * cpus);
}

static void run(void)
{
	omp_set_schedule(omp_sched_static, fixed ? 1 : 0);
	for (int step = 0; step < 20; step++) {
#pragma omp parallel for schedule(runtime)
		for (int row = 0; row < ROWS; row++)
			interact_row(row);
	}
}
