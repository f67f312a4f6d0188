/* One producer cannot feed the consumers. Fixed: as many producers as CPUs. */
#include "bench/faults/fault.h"

#define RECORDS 600

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_empty = PTHREAD_COND_INITIALIZER;
static long queued; /* under queue_lock */
static long unparsed = RECORDS;
static long unindexed = RECORDS;

static void parse_record(void)
{
	COMPUTE(1000);
}

static void index_record(void)
{
	COMPUTE(200);
}

static void *produce(void *unused)
{
	while (take_one(&unparsed)) {
		parse_record();
		pthread_mutex_lock(&queue_lock);
		queued++;
		pthread_mutex_unlock(&queue_lock);
		pthread_cond_signal(&not_empty);
	}
	return unused;
}

static void *consume(void *unused)
{
	while (take_one(&unindexed)) {
		pthread_mutex_lock(&queue_lock);
		while (queued == 0)
			pthread_cond_wait(&not_empty, &queue_lock);
		queued--;
		pthread_mutex_unlock(&queue_lock);
		index_record();
	}
	return unused;
}

static void run(void)
{
	struct team consumers = team_start(cpus, consume);

	team_run(fixed ? cpus : 1, produce);
	team_join(consumers);
}
