/* One thread sums up between parallel regions. Fixed: the team does. */
#include "bench/many/faults/steady.h"

#define CELLS 64

static void measure_residual(int cells)
{
	WORK(600 * cells);
}

static void run(void)
{
	for (int step = 0; step < 8; step++) {
#pragma omp parallel for
		for (int cell = 0; cell < CELLS; cell++) {
			WORK(5000);
			if (fixed)
				measure_residual(1);
		}
		if (!fixed)
			measure_residual(CELLS);
	}
}
