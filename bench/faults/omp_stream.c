/* A loop that scales as far as the memory's bandwidth does. It has no fault, and no fix. */
#include "bench/faults/fault.h"

#define COUNT (16L << 20)

NOT_INLINED static void add_scaled(double *sums, const double *terms)
{
#pragma omp parallel for
	for (long i = 0; i < COUNT; i++)
		sums[i] += 3 * terms[i];
}

static void run(void)
{
	double *sums = malloc(COUNT * sizeof(*sums));
	double *terms = malloc(COUNT * sizeof(*terms));

#pragma omp parallel for
	for (long i = 0; i < COUNT; i++)
		sums[i] = terms[i] = 1;
	for (int pass = 0; pass < 50; pass++)
		add_scaled(sums, terms);
	report("sum", sums[0]);
}
