/* What the benchmark programs share: work of a fixed size, clocks, threads and their output. */
#ifndef QPROF_BENCH_SUPPORT_H
#define QPROF_BENCH_SUPPORT_H

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SUPPORT static inline __attribute__((no_instrument_function))

/* For a function that must remain a real call. */
#define NOT_INLINED __attribute__((noinline))

/* After a call, keeps it from becoming a jump; alone, keeps a function from being optimized away.
 */
#define KEEP() __asm__ volatile("" ::: "memory")

/*
 * Hashes for a fixed number of rounds: about `microseconds` on a 3 GHz core. It is a macro so that
 * the time is the caller's own, and is seeded by its line so that no two callers compile alike.
 */
#define COMPUTE(microseconds)                                                                      \
	do {                                                                                       \
		uint64_t hash_ = __LINE__;                                                         \
		for (long rounds_ = 600L * (microseconds); rounds_ > 0; rounds_--)                 \
			hash_ = (hash_ ^ (hash_ >> 29)) * 0x9e3779b97f4a7c15;                      \
		__asm__ volatile("" : : "r"(hash_) : "memory");                                    \
	} while (0)

/* Like COMPUTE, for nanoseconds: each round takes about 1.5, and the next goes on from `state`. */
#define HASH(state, rounds)                                                                        \
	do {                                                                                       \
		for (int round_ = 0; round_ < (rounds); round_++)                                  \
			(state) = ((state) ^ ((state) >> 29)) * 0x9e3779b97f4a7c15;                \
		__asm__ volatile("" : "+r"(state));                                                \
	} while (0)

#ifdef __x86_64__
#define PAUSE() __asm__ volatile("pause")
#else
#define PAUSE() __asm__ volatile("yield")
#endif

SUPPORT double clock_s(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

SUPPORT double now_s(void)
{
	return clock_s(CLOCK_MONOTONIC);
}

SUPPORT uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(*state >> 33);
}

/* The CPUs that the calling thread may use. */
SUPPORT int cpu_count(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		err(EXIT_FAILURE, "sched_getaffinity");
	return CPU_COUNT(&allowed);
}

SUPPORT long number_argument(int argc, char **argv, int position)
{
	long number = position < argc ? strtol(argv[position], NULL, 10) : 0;

	if (number <= 0)
		errx(EXIT_FAILURE, "argument %d must be a positive number", position);
	return number;
}

SUPPORT bool has_argument(int argc, char **argv, const char *word)
{
	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], word) == 0)
			return true;
	return false;
}

/* Gives the drivers one figure that the program measured of itself. */
SUPPORT void report(const char *name, double value)
{
	printf("%s %.12g\n", name, value);
}

/* Ends a program that started its work at `start_s`. */
SUPPORT int report_elapsed(double start_s)
{
	report("elapsed_s", now_s() - start_s);
	return EXIT_SUCCESS;
}

struct team {
	int size;
	pthread_t *threads;
};

/* Each thread gets its index as its argument; read it with index_of(). */
SUPPORT struct team team_start(int size, void *(*run)(void *))
{
	struct team team = {size, (pthread_t *)calloc(size, sizeof(pthread_t))};

	for (intptr_t i = 0; i < size; i++)
		if (!team.threads || pthread_create(&team.threads[i], NULL, run, (void *)i) != 0)
			errx(EXIT_FAILURE, "cannot start %d threads", size);
	return team;
}

SUPPORT int index_of(void *argument)
{
	return (int)(intptr_t)argument;
}

SUPPORT void team_join(struct team team)
{
	for (int i = 0; i < team.size; i++)
		pthread_join(team.threads[i], NULL);
	free(team.threads);
}

SUPPORT void team_run(int size, void *(*run)(void *))
{
	team_join(team_start(size, run));
}

#endif
