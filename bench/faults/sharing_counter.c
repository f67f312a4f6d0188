/* All threads count their progress in one variable. Fixed: each adds a thousand steps at once. */
#include "bench/faults/fault.h"

static _Alignas(128) long nodes_visited;

static void *search_tree(void *unused)
{
	uint64_t state = 1;

	for (long i = 0; i < 12000000; i++) {
		HASH(state, 20);
		if (!fixed || i % 1024 == 0)
			__atomic_fetch_add(&nodes_visited, fixed ? 1024 : 1, __ATOMIC_RELAXED);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, search_tree);
}
