/* Holds of 2 us, so that handing the mutex over is the cost. Fixed: a counter for each thread. */
#include "bench/faults/fault.h"

static pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER;

static void count_event(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	COMPUTE(2);
	pthread_mutex_unlock(lock);
}

static void *handle_events(void *unused)
{
	pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;

	for (int i = 0; i < 100000; i++) {
		COMPUTE(1);
		count_event(fixed ? &own_lock : &counter_lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, handle_events);
}
