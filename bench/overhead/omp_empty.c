/* Usage: omp_empty COUNT region|barrier|task. OpenMP constructs with nothing in them. */
#include "bench/support.h"

static void regions(long count)
{
	for (long i = 0; i < count; i++) {
#pragma omp parallel
		KEEP();
	}
}

static void barriers(long count)
{
#pragma omp parallel
	for (long i = 0; i < count; i++) {
#pragma omp barrier
	}
}

static void tasks(long count)
{
#pragma omp parallel
#pragma omp single
	for (long i = 0; i < count; i++) {
#pragma omp task
		KEEP();
	}
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1);

	regions(100); /* starts the team */

	double start_s = now_s();

	if (has_argument(argc, argv, "barrier"))
		barriers(count);
	else if (has_argument(argc, argv, "task"))
		tasks(count);
	else
		regions(count);
	return report_elapsed(start_s);
}
