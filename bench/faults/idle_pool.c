/* A decoy: six idle threads wait far longer than anyone does for the lock that matters. */
#include "bench/faults/fault.h"

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_has_work = PTHREAD_COND_INITIALIZER;
static bool closing; /* under pool_lock */
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static long queries;

static void *wait_for_work(void *unused)
{
	pthread_mutex_lock(&pool_lock);
	while (!closing)
		pthread_cond_wait(&pool_has_work, &pool_lock);
	pthread_mutex_unlock(&pool_lock);
	return unused;
}

static void rebuild_index(void)
{
	COMPUTE(1400);
}

static void *answer_queries(void *unused)
{
	while (take_one(&queries)) {
		COMPUTE(600);
		if (fixed)
			rebuild_index();
		pthread_mutex_lock(&cache_lock);
		if (!fixed)
			rebuild_index();
		pthread_mutex_unlock(&cache_lock);
	}
	return unused;
}

static void run(void)
{
	struct team pool = team_start(6, wait_for_work);

	queries = 200L * cpus;
	team_run(cpus, answer_queries);
	pthread_mutex_lock(&pool_lock);
	closing = true;
	pthread_cond_broadcast(&pool_has_work);
	pthread_mutex_unlock(&pool_lock);
	team_join(pool);
}
