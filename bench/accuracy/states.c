/* Usage: states spin|crowd|asleep. Threads time how long they worked, and wanted a CPU. */
#include "bench/support.h"

#include <unistd.h>

static pthread_spinlock_t spinlock;
static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
static double working_s;
static double runnable_s;
static _Atomic long chunks = 2400;
static int pipe_ends[2];

static void add_totals(double worked_s, double wanted_cpu_s)
{
	pthread_mutex_lock(&totals_lock);
	working_s += worked_s;
	runnable_s += wanted_cpu_s;
	pthread_mutex_unlock(&totals_lock);
}

static void *fight_for_spinlock(void *unused)
{
	double start_s = now_s();
	double spun_s = 0;

	while (chunks-- > 0) {
		double before_s = clock_s(CLOCK_THREAD_CPUTIME_ID);

		pthread_spin_lock(&spinlock);
		spun_s += clock_s(CLOCK_THREAD_CPUTIME_ID) - before_s;
		COMPUTE(250);
		pthread_spin_unlock(&spinlock);
	}
	add_totals(clock_s(CLOCK_THREAD_CPUTIME_ID) - spun_s, now_s() - start_s);
	return unused;
}

static double crowd_start_s;

static void *compute(void *unused)
{
	while (chunks-- > 0)
		COMPUTE(500);
	add_totals(clock_s(CLOCK_THREAD_CPUTIME_ID), now_s() - crowd_start_s);
	return unused;
}

/* Thread 0 sleeps and then wakes thread 1, which is in read(). */
static void *stay_asleep(void *index)
{
	char byte = 0;

	if (index_of(index) == 0)
		usleep(500000);
	if ((index_of(index) ? read(pipe_ends[0], &byte, 1) : write(pipe_ends[1], &byte, 1)) != 1)
		err(EXIT_FAILURE, "pipe");
	add_totals(clock_s(CLOCK_THREAD_CPUTIME_ID), clock_s(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	crowd_start_s = start_s;
	if (has_argument(argc, argv, "spin"))
		team_run(2, fight_for_spinlock);
	else if (has_argument(argc, argv, "crowd"))
		team_run(8, compute);
	else if (has_argument(argc, argv, "asleep") && pipe(pipe_ends) == 0)
		team_run(2, stay_asleep);
	else
		errx(EXIT_FAILURE, "usage: states spin|crowd|asleep");
	report("working_s", working_s);
	report("runnable_s", runnable_s);
	return report_elapsed(start_s);
}
