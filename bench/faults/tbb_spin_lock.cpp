/* Threads wait at a spin lock of TBB's. Fixed: they work before they take it. */
#include "bench/faults/fault.h"

#include <tbb/spin_mutex.h>

static tbb::spin_mutex grid_lock;

NOT_INLINED static void deposit_charge()
{
	COMPUTE(300);
}

static void *push_particles(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		COMPUTE(100);
		if (fixed)
			deposit_charge();
		tbb::spin_mutex::scoped_lock hold(grid_lock);

		if (!fixed)
			deposit_charge();
	}
	return unused;
}

static void run()
{
	team_run(cpus, push_particles);
}
