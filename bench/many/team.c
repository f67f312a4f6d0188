/* Usage: team STEPS. An even OpenMP team that meets every 2 ms. */
#include "bench/support.h"

#define STEP_US 2000

static void step(void)
{
#pragma omp parallel
	COMPUTE(STEP_US);
}

int main(int argc, char **argv)
{
	long steps = number_argument(argc, argv, 1);

	/* The first starts the team. */
	step();

	double start_s = now_s();

	for (long i = 0; i < steps; i++)
		step();
	return report_elapsed(start_s);
}
