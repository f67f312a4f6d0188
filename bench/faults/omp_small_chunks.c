/* A loop hands out two cheap iterations at a time. Fixed: two thousand. */
#include "bench/faults/brief_work.h"

NOT_INLINED static void relax_edges(int chunk)
{
#pragma omp parallel for schedule(dynamic, chunk)
	for (long edge = 0; edge < 1000000; edge++)
		mix(edge, 12);
}

static void run(void)
{
	for (int round = 0; round < 20; round++)
		relax_edges(fixed ? 2000 : 2);
}
