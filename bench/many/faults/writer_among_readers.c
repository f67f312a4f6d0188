/* One request in twenty keeps all readers out for long. Fixed: it locks only to swap a table. */
#include "bench/many/faults/steady.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static long requests = 400;

static void rebuild_table(void)
{
	WORK(16000);
}

static void look_up(void)
{
	pthread_rwlock_rdlock(&table_lock);
	WORK(500);
	pthread_rwlock_unlock(&table_lock);
}

static void *serve(void *unused)
{
	for (long left; (left = __atomic_fetch_sub(&requests, 1, __ATOMIC_RELAXED)) > 0;) {
		look_up();
		WORK(6000);
		if (left % 20 != 0)
			continue;
		if (fixed)
			rebuild_table();
		pthread_rwlock_wrlock(&table_lock);
		if (!fixed)
			rebuild_table();
		pthread_rwlock_unlock(&table_lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, serve);
}
