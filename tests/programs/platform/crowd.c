/* Usage: crowd THREADS SECONDS. The threads work for that long by the clock, and never wait. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 4096

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static int tally;
static double end_s;

static void *work(void *unused)
{
	while (seconds_on(CLOCK_MONOTONIC) < end_s) {
		for (int i = 0; i < 200000; i++)
			__asm__ volatile("");
	}
	pthread_mutex_lock(&tally_lock);
	tally++;
	pthread_mutex_unlock(&tally_lock);
	return unused;
}

/* Prints the CPU time that it had. */
int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	end_s = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
	return tally != count;
}
