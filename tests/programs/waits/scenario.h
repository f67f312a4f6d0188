/* For programs that run the scenario named by their argument, and print its result. */
#ifndef QPROF_TESTS_SCENARIO_H
#define QPROF_TESTS_SCENARIO_H

#include "tests/programs/clocks.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define DELAY_S 0.08

struct scenario {
	const char *name;
	long (*run)(void);
};

/* Every wait is its fault. It counts CPU time, so load does not thin its samples. */
static __attribute__((noinline, unused)) void culprit(double duration_s)
{
	double end_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) + duration_s;

	/* Reading this clock lets the kernel switch threads between ticks, which stacks are taken
	 * at. */
	for (double left_s; (left_s = end_s - seconds_on(CLOCK_THREAD_CPUTIME_ID)) > 0;) {
		for (int i = left_s > 0.03 ? 12000000 : 200000; i > 0; i--)
			__asm__ volatile("");
	}
}

static int step_reached;

UNSEEN void reach_step(int step)
{
	__atomic_store_n(&step_reached, step, __ATOMIC_RELEASE);
}

UNSEEN void await_step(int step)
{
	while (__atomic_load_n(&step_reached, __ATOMIC_ACQUIRE) < step)
		continue;
}

/* Two threads call one each, so that the second is about to wait when the culprit begins. */
UNSEEN void delay_the_other(void)
{
	reach_step(1);
	await_step(2);
	culprit(DELAY_S);
}

UNSEEN void meet_the_culprit(void)
{
	await_step(1);
	reach_step(2);
}

/* The list ends with a null name. */
UNSEEN int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
	for (; argc == 2 && scenarios->name; scenarios++) {
		if (strcmp(scenarios->name, argv[1]) == 0) {
			printf("%ld\n", scenarios->run());
			return 0;
		}
	}
	fputs("no such scenario\n", stderr);
	return 2;
}

#define SCENARIO(name)                                                                             \
	{                                                                                          \
#name, name                                                                        \
	}

#endif
