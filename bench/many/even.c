/* Usage: even MILLISECONDS. Shares that much work equally between one thread for each CPU. */
#include "bench/support.h"

static long share_us;

static void *work(void *unused)
{
	COMPUTE(share_us);
	return unused;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	share_us = 1000 * number_argument(argc, argv, 1) / cpu_count();
	team_run(cpu_count(), work);
	report("cpus", cpu_count());
	return report_elapsed(start_s);
}
