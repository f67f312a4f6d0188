/* A search makes a task at every level. Fixed: only at the first six. */
#include "bench/faults/brief_work.h"

NOT_INLINED static void search(int depth)
{
	mix(depth, 200);
	for (int move = 0; depth < 13 && move < 3; move++) {
		if (fixed && depth >= 6) {
			search(depth + 1);
			continue;
		}
#pragma omp task
		search(depth + 1);
	}
	if (!fixed || depth < 6) {
#pragma omp taskwait
	}
}

static void run(void)
{
#pragma omp parallel
#pragma omp single
	search(0);
}
