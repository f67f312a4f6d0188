/*
 * One thread loads the input before all solve it. Beside it is, by the argument, nothing, a
 * `waiter` for a lock that the loader holds, or a `helper` that is always busy. Fixed: all load.
 */
#include "bench/many/faults/steady.h"

static pthread_mutex_t model_lock = PTHREAD_MUTEX_INITIALIZER;
static bool finished;
static int loaders;

static void *load_input(void *unused)
{
	WORK(320000.0 / loaders);
	return unused;
}

static void *solve(void *unused)
{
	WORK(2400000.0 / cpus);
	return unused;
}

static void *show_status(void *unused)
{
	pthread_mutex_lock(&model_lock);
	pthread_mutex_unlock(&model_lock);
	return unused;
}

static void *scrub(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED))
		WORK(1000);
	return unused;
}

static void run(void)
{
	pthread_mutex_lock(&model_lock);
	struct team waiter = team_start(has_variant("waiter"), show_status);
	struct team helper = team_start(has_variant("helper"), scrub);

	loaders = fixed ? cpus : 1;
	if (fixed)
		team_run(loaders, load_input);
	else
		load_input(NULL);
	pthread_mutex_unlock(&model_lock);
	team_run(cpus, solve);
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	team_join(waiter);
	team_join(helper);
}
