/* Most of a loop's body is in a critical section. Fixed: it works on private bins. */
#include "bench/faults/fault.h"

static void read_sample(void)
{
	COMPUTE(100);
}

static void merge_bins(void)
{
	COMPUTE(300);
}

static void run(void)
{
#pragma omp parallel for schedule(dynamic)
	for (int i = 0; i < 1000 * cpus; i++) {
		read_sample();
		if (fixed) {
			merge_bins();
			continue;
		}
#pragma omp critical(histogram)
		merge_bins();
	}
}
