/* The input is loaded by one thread before the parallel part. Fixed: by all of them. */
#include "bench/faults/fault.h"

static int loaders;

static void *load_input(void *unused)
{
	COMPUTE(350000 / loaders);
	return unused;
}

static void *solve(void *unused)
{
	COMPUTE(250000);
	return unused;
}

static void run(void)
{
	loaders = fixed ? cpus : 1;
	if (fixed)
		team_run(loaders, load_input);
	else
		load_input(NULL);
	team_run(cpus, solve);
}
