/* Threads spend most of their time under one mutex. Fixed: each has a ledger of its own. */
#include "bench/faults/fault.h"

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static void validate_entry(void)
{
	COMPUTE(60);
}

static void update_ledger(void)
{
	COMPUTE(240);
}

static void *post_entries(void *unused)
{
	pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_t *lock = fixed ? &own_lock : &ledger_lock;

	for (int i = 0; i < 1200; i++) {
		validate_entry();
		pthread_mutex_lock(lock);
		update_ledger();
		pthread_mutex_unlock(lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, post_entries);
}
