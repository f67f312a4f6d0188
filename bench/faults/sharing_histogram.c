/* An OpenMP team fills one histogram with atomics. Fixed: each thread fills its own. */
#include "bench/faults/fault.h"

#define BINS 128

static long bins[BINS];

static void run(void)
{
#pragma omp parallel num_threads(cpus)
	{
		uint64_t state = (uintptr_t)&state;
		long own[BINS] = {0};

		for (long i = 0; i < 20000000; i++) {
			HASH(state, 8);
			if (fixed) {
				own[state % BINS]++;
			} else {
#pragma omp atomic
				bins[state % BINS]++;
			}
		}
		for (int bin = 0; bin < BINS; bin++) {
#pragma omp atomic
			bins[bin] += own[bin];
		}
	}
}
