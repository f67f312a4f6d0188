/* A serial phase, then a parallel one. */
#include "bench/support.h"

static void serial_phase(void)
{
	COMPUTE(400000);
}

static void *parallel_phase(void *unused)
{
	COMPUTE(300000);
	return unused;
}

int main(void)
{
	double start_s = now_s();

	serial_phase();
	report("serial_s", now_s() - start_s);
	team_run(cpu_count(), parallel_phase);
	return report_elapsed(start_s);
}
