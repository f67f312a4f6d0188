/*
 * Each program here has a planted fault. Given the argument `fixed`, it does the same work without
 * the fault. It defines run(), and this file's main() times that.
 */
#ifndef QPROF_BENCH_FAULT_H
#define QPROF_BENCH_FAULT_H

#include "bench/support.h"

static bool fixed;
static bool second_fixed; /* for the program with two faults */
static int cpus;

static void run(void);

int main(int argc, char **argv)
{
	double start_s = now_s();

	fixed = has_argument(argc, argv, "fixed");
	second_fixed = has_argument(argc, argv, "second-fixed");
	cpus = cpu_count();
	run();
	return report_elapsed(start_s);
}

/* Takes one item from a count that threads share. Returns false once none is left. */
SUPPORT bool take_one(long *remaining)
{
	return __atomic_fetch_sub(remaining, 1, __ATOMIC_RELAXED) > 0;
}

#endif
