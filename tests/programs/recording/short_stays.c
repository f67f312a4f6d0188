/* Two callers that sleep or wait briefly at one instruction and depth. Each prints its time. */
#include "tests/programs/clocked.h"
#include "tests/programs/waits/scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CALLED static __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" : : "i"(__COUNTER__))
#define DURATION_S 0.5
#define LONGEST_ROUND_S 0.01

static int pipe_ends[2];
static sem_t semaphores[2];
static pthread_mutex_t only_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*stay)(int is_long);
static bool is_over;

UNSEEN double now_s(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

CALLED void brief_caller(void)
{
	stay(0);
	NO_TAIL_CALL();
}

CALLED void lengthy_caller(void)
{
	stay(1);
	NO_TAIL_CALL();
}

/* Returns the brief caller's share of the time, in percent. Rounds that lost the CPU do not count.
 */
CALLED long alternate(void)
{
	double brief_s = 0;
	double all_s = 0;

	while (all_s < DURATION_S) {
		double start_s = now_s();

		brief_caller();
		double middle_s = now_s();

		lengthy_caller();
		double end_s = now_s();

		if (end_s - start_s < LONGEST_ROUND_S) {
			brief_s += middle_s - start_s;
			all_s += end_s - start_s;
		}
	}
	return (long)(100 * brief_s / all_s);
}

/* Both are the same system call, whose arguments tell them apart. */
CALLED void sleep_or_poll(int is_long)
{
	fd_set readable;

	FD_ZERO(&readable);
	FD_SET(pipe_ends[0], &readable);
	select(is_long ? pipe_ends[0] + 1 : 0, &readable, NULL, NULL,
	       &(struct timeval){0, is_long ? 200 : 50});
}

static long sleeps(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	stay = sleep_or_poll;
	return pipe(pipe_ends) == 0 ? alternate() : -1;
}

CALLED void time_out(int is_long)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += is_long ? 60000 : 20000;
	deadline.tv_sec += deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;
	sem_clockwait(is_long ? &semaphores[1] : &semaphores[0], CLOCK_MONOTONIC, &deadline);
}

static long waits(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	sem_init(&semaphores[0], 0, 0);
	sem_init(&semaphores[1], 0, 0);
	stay = time_out;
	return alternate();
}

CALLED void *contend(void *unused)
{
	while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&only_lock);
		for (int i = 0; i < 3000; i++)
			__asm__ volatile("");
		pthread_mutex_unlock(&only_lock);
		for (int i = 0; i < 1500; i++)
			__asm__ volatile("");
	}
	return unused;
}

static long holders(void)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, contend, NULL);
	usleep((useconds_t)(DURATION_S * 1e6));
	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static long undumpable(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	return usleep(300000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(sleeps), SCENARIO(waits), SCENARIO(holders), SCENARIO(undumpable), {0}};

	return run_scenario(scenarios, argc, argv);
}
