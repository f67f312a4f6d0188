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
static int argument_count;
static char **arguments;

static void run(void);

int main(int argc, char **argv)
{
	double start_s = now_s();

	argument_count = argc;
	arguments = argv;
	fixed = has_argument(argc, argv, "fixed");
	second_fixed = has_argument(argc, argv, "second-fixed");
	cpus = cpu_count();
	run();
	return report_elapsed(start_s);
}

SUPPORT bool has_variant(const char *name)
{
	return has_argument(argument_count, arguments, name);
}

/* Takes one item from a count that threads share. Returns false once none is left. */
SUPPORT bool take_one(long *remaining)
{
	return __atomic_fetch_sub(remaining, 1, __ATOMIC_RELAXED) > 0;
}

#endif
