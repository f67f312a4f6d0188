/* Clients queue for table_lock, whose holder waits for log_lock. Fixed: compaction needs no lock.
 */
#include "bench/faults/fault.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static long rows;

static void insert_row(void)
{
	COMPUTE(200);
	pthread_mutex_lock(&table_lock);
	pthread_mutex_lock(&log_lock);
	COMPUTE(1);
	pthread_mutex_unlock(&log_lock);
	pthread_mutex_unlock(&table_lock);
}

static void compact_log(void)
{
	COMPUTE(8000);
}

static void *client(void *unused)
{
	for (long row; (row = __atomic_fetch_sub(&rows, 1, __ATOMIC_RELAXED)) > 0;) {
		insert_row();
		if (row % 40 != 0)
			continue;
		if (!fixed)
			pthread_mutex_lock(&log_lock);
		compact_log();
		if (!fixed)
			pthread_mutex_unlock(&log_lock);
	}
	return unused;
}

static void run(void)
{
	rows = 1000L * cpus;
	team_run(2 * cpus, client);
}
