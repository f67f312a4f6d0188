/* What these programs share. Work is measured in CPU time, so that it is the same under load. */
#ifndef QPROF_TESTS_BASICS_H
#define QPROF_TESTS_BASICS_H

#include "../clocks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HELPER static inline __attribute__((no_instrument_function))
#define REAL_CALL static __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                    \
			exit(EXIT_FAILURE);                                                        \
		}                                                                                  \
	} while (0)

/*
 * A macro, so that the time is the caller's own. It reads the clock seldom, since that lets the
 * kernel switch threads between the ticks at which stacks are taken.
 */
#define WORK(milliseconds)                                                                         \
	do {                                                                                       \
		double end_s_ = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (milliseconds)*1e-3;         \
		for (double left_s_;                                                               \
		     (left_s_ = end_s_ - seconds_on(CLOCK_THREAD_CPUTIME_ID)) > 0;)                \
			for (int i_ = left_s_ > 0.03 ? 8000000 : 100000; i_ > 0; i_--)             \
				__asm__ volatile("" : : "r"(i_ + __LINE__));                       \
	} while (0)

HELPER pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
	return thread;
}

HELPER void run_together(int count, void *(*run)(void *))
{
	pthread_t threads[64];

	for (int i = 0; i < count; i++)
		threads[i] = start(run);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

#endif
