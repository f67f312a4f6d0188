/* A lock that two threads hardly notice is the limit from five on. Fixed: the work is outside it.
 */
#include "bench/many/faults/steady.h"

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static long queries = 192;

static void store_answer(void)
{
	WORK(2800);
}

static void *answer(void *unused)
{
	while (take_one(&queries)) {
		WORK(11200);
		if (fixed)
			store_answer();
		pthread_mutex_lock(&cache_lock);
		if (!fixed)
			store_answer();
		pthread_mutex_unlock(&cache_lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, answer);
}
