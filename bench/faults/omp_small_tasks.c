/* One thread makes a task for each element of a list. Fixed: for each five hundred. */
#include "bench/faults/brief_work.h"

NOT_INLINED static void walk_list(int batch)
{
#pragma omp parallel
#pragma omp single
	for (int first = 0; first < 1000000; first += batch) {
#pragma omp task
		for (int i = first; i < first + batch; i++)
			mix(i, 250);
	}
}

static void run(void)
{
	walk_list(fixed ? 500 : 1);
}
