/*
 * Threads with next to nothing left to do wait for a lock while one rewrites a file under it. The
 * lock costs nothing. Fixed: all of them rewrite it.
 */
#include "bench/faults/fault.h"

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t imported;

static void rewrite_store(int parts)
{
	COMPUTE(600000 / parts);
}

static void *import_and_close(void *unused)
{
	COMPUTE(200000);
	pthread_barrier_wait(&imported);
	pthread_barrier_wait(&imported);
	if (fixed)
		rewrite_store(cpus);
	pthread_mutex_lock(&store_lock);
	pthread_mutex_unlock(&store_lock);
	return unused;
}

static void run(void)
{
	pthread_barrier_init(&imported, NULL, cpus + 1);
	struct team importers = team_start(cpus, import_and_close);

	pthread_barrier_wait(&imported);
	pthread_mutex_lock(&store_lock);
	pthread_barrier_wait(&imported);
	if (!fixed)
		rewrite_store(1);
	pthread_mutex_unlock(&store_lock);
	team_join(importers);
}
