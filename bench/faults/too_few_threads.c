/* The pool has half as many threads as there are CPUs. Fixed: as many. */
#include "bench/faults/fault.h"

static long frames;

static void encode_frame(void)
{
	COMPUTE(1000);
}

static void *encode(void *unused)
{
	while (take_one(&frames))
		encode_frame();
	return unused;
}

static void run(void)
{
	frames = 300L * cpus;
	team_run(fixed ? cpus : cpus / 2, encode);
}
