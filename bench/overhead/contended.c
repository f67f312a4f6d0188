/* Usage: contended PAIRS. Two threads contend for a critical section of 1 us. */
#include "bench/support.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long pairs;

static void *contend(void *unused)
{
	for (long i = 0; i < pairs / 2; i++) {
		pthread_mutex_lock(&lock);
		COMPUTE(1);
		pthread_mutex_unlock(&lock);
		COMPUTE(1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	pairs = number_argument(argc, argv, 1);
	team_run(2, contend);
	return report_elapsed(start_s);
}
