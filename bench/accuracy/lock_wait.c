/* Usage: lock_wait HOLD_US. Threads time their own waits for one mutex. */
#include "bench/support.h"

static pthread_mutex_t timed_lock = PTHREAD_MUTEX_INITIALIZER;
static long hold_us;
static double wait_s; /* under timed_lock */
static long acquisitions;

static void *contend(void *unused)
{
	for (long i = 0; i < 150000 / hold_us; i++) {
		double start_s = now_s();

		pthread_mutex_lock(&timed_lock);
		wait_s += now_s() - start_s;
		acquisitions++;
		COMPUTE(hold_us);
		pthread_mutex_unlock(&timed_lock);
		COMPUTE(hold_us / 2);
	}
	return unused;
}

int main(int argc, char **argv)
{
	hold_us = number_argument(argc, argv, 1);
	team_run(cpu_count(), contend);
	report("wait_s", wait_s);
	report("acquisitions", (double)acquisitions);
	return 0;
}
