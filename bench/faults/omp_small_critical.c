/* Each iteration of a cheap loop adds to a sum in a critical section. Fixed: a reduction. */
#include "bench/faults/brief_work.h"

#define ITERATIONS 8000000

static void run(void)
{
	uint64_t sum = 0;

	if (fixed) {
#pragma omp parallel for reduction(+ : sum)
		for (long i = 0; i < ITERATIONS; i++)
			sum += mix(i, 30);
	} else {
#pragma omp parallel for
		for (long i = 0; i < ITERATIONS; i++) {
			uint64_t term = mix(i, 30);

#pragma omp critical(total)
			sum += term;
		}
	}
	mix(sum, 1);
}
