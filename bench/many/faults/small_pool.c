/* The pool has six threads on any machine. Fixed: one for each CPU. */
#include "bench/many/faults/steady.h"

static long frames = 288;

static void *encode(void *unused)
{
	while (take_one(&frames))
		WORK(10000);
	return unused;
}

static void run(void)
{
	team_run(fixed ? cpus : 6, encode);
}
