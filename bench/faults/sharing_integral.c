/* An OpenMP team sums an integral into an array with an element for each thread. Fixed: padded. */
#include "bench/faults/fault.h"

#include <omp.h>

#define MOST_THREADS 64
#define STEPS_PER_THREAD 80000000L

static _Alignas(128) volatile double areas[16 * MOST_THREADS];

static void run(void)
{
	long steps = STEPS_PER_THREAD * cpus;

#pragma omp parallel num_threads(cpus)
	{
		int own = omp_get_thread_num() % MOST_THREADS * (fixed ? 16 : 1);
		int stride = omp_get_num_threads();

		for (long i = omp_get_thread_num(); i < steps; i += stride) {
			double x = ((double)i + 0.5) / (double)steps;

			areas[own] += 4 / (1 + x * x);
		}
	}
}
