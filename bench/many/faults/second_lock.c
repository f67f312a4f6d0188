/* A second lock is nearly as busy as the first, so fixing the first gains little. */
#include "bench/many/faults/steady.h"

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static long documents = 100;

static void update_index(void)
{
	if (!fixed)
		pthread_mutex_lock(&index_lock);
	WORK(6000);
	if (!fixed)
		pthread_mutex_unlock(&index_lock);
}

static void append_log(void)
{
	pthread_mutex_lock(&log_lock);
	WORK(4000);
	pthread_mutex_unlock(&log_lock);
}

static void *add_documents(void *unused)
{
	while (take_one(&documents)) {
		WORK(14000);
		update_index();
		append_log();
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, add_documents);
}
