/* Each frame is cut into fewer tasks than there are threads. Fixed: into many small ones. */
#include "bench/faults/fault.h"

static void render_tile(int tiles)
{
	COMPUTE(16000 * cpus / tiles);
}

static void run(void)
{
	int tiles = fixed ? 8 * cpus : cpus / 2;

	for (int frame = 0; frame < 20; frame++) {
#pragma omp parallel
#pragma omp single
		for (int tile = 0; tile < tiles; tile++) {
#pragma omp task
			render_tile(tiles);
		}
	}
}
