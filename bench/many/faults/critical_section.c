/* A fifth of a loop's body is in a critical section. Fixed: it works on private bins. */
#include "bench/many/faults/steady.h"

static void merge_bins(void)
{
	WORK(2800);
}

static void run(void)
{
#pragma omp parallel for schedule(dynamic)
	for (int i = 0; i < 192; i++) {
		WORK(11200);
		if (fixed) {
			merge_bins();
			continue;
		}
#pragma omp critical(histogram)
		merge_bins();
	}
}
