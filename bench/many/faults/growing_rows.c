/* A static schedule over rows that grow. Fixed: they are taken as threads come free. */
#include "bench/many/faults/steady.h"

#include <omp.h>

#define ROWS 320

static void interact_row(int row)
{
	WORK(20 * row);
}

static void run(void)
{
	omp_set_schedule(fixed ? omp_sched_dynamic : omp_sched_static, 0);
	for (int step = 0; step < 3; step++) {
#pragma omp parallel for schedule(runtime)
		for (int row = ROWS; row > 0; row--)
			interact_row(row);
	}
}
