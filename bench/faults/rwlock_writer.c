/* Writers keep readers out while they rebuild a table. Fixed: they lock only to swap it in. */
#include "bench/faults/fault.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

static void look_up_route(void)
{
	pthread_rwlock_rdlock(&table_lock);
	COMPUTE(1);
	pthread_rwlock_unlock(&table_lock);
}

static void forward_packets(void)
{
	COMPUTE(100);
}

static void rebuild_table(void)
{
	COMPUTE(2000);
}

static void *route(void *index)
{
	for (int i = 0; i < 2000; i++) {
		look_up_route();
		forward_packets();
		if (i % 20 != 7 * index_of(index) % 20)
			continue;
		if (fixed)
			rebuild_table();
		pthread_rwlock_wrlock(&table_lock);
		if (!fixed)
			rebuild_table();
		pthread_rwlock_unlock(&table_lock);
	}
	return NULL;
}

static void run(void)
{
	team_run(cpus, route);
}
