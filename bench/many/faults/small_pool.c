/* The pool has six threads on any machine. Fixed: one for each CPU. */
#include "bench/faults/fault.h"

static long frames = 288;

static void *encode(void *unused)
{
	while (take_one(&frames))
		COMPUTE(10000);
	return unused;
}

static void run(void)
{
	team_run(fixed ? cpus : 6, encode);
}
