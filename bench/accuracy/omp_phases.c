/* Usage: omp_phases REGION_US. Serial steps between parallel regions of that length. */
#include "bench/support.h"

static void serial_phase(long microseconds)
{
	COMPUTE(microseconds);
}

static void parallel_phase(long microseconds)
{
	COMPUTE(microseconds);
}

int main(int argc, char **argv)
{
	long region_us = number_argument(argc, argv, 1);
	double start_s = now_s();
	double serial_s = 0;

	for (long step = 0; step < 300000 / region_us; step++) {
		double step_start_s = now_s();

		serial_phase(region_us * 3 / 2);
		serial_s += now_s() - step_start_s;
#pragma omp parallel
		parallel_phase(region_us);
	}
	report("serial_s", serial_s);
	return report_elapsed(start_s);
}
