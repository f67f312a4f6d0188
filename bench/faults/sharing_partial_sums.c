/* An OpenMP team keeps its partial sums in an array on the heap. Fixed: they are spaced out. */
#include "bench/faults/fault.h"

#include <omp.h>

#define STEPS 100000000

static void run(void)
{
	size_t spacing = fixed ? 16 : 1;
	double *sums = aligned_alloc(128, (size_t)cpus * 128);

	memset(sums, 0, (size_t)cpus * 128);
#pragma omp parallel num_threads(cpus)
	{
		double *sum = &sums[omp_get_thread_num() * spacing];

		for (long i = 0; i < STEPS; i++) {
			double x = ((double)i + 0.5) / STEPS;

			*sum += 4 / (1 + x * x);
			KEEP();
		}
	}
	free(sums);
}
