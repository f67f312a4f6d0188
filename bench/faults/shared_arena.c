/* Threads allocate from one arena, as under MALLOC_ARENA_MAX=1. Fixed: malloc's default. */
#include "bench/faults/brief_work.h"

#include <malloc.h>

NOT_INLINED static void renew_node(void **node, uint64_t hash)
{
	free(*node);
	*node = malloc(1100 + hash % 2000);
}

static void *build_tree(void *unused)
{
	void *nodes[64] = {0};

	for (int i = 0; i < 2000000; i++)
		renew_node(&nodes[i % 64], mix(i, 60));
	for (int i = 0; i < 64; i++)
		free(nodes[i]);
	return unused;
}

static void run(void)
{
	if (!fixed)
		mallopt(M_ARENA_MAX, 1);
	team_run(cpus, build_tree);
}
