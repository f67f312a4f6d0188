/* Every thread pins itself to the first CPU. Fixed: each to its own. */
#include "bench/faults/fault.h"

static void pin_to(int nth)
{
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set) && nth-- != 0)
			CPU_CLR(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void *mix_channel(void *index)
{
	pin_to(fixed ? index_of(index) : 0);
	COMPUTE(300000);
	return NULL;
}

static void run(void)
{
	team_run(cpus, mix_channel);
}
