/* Most keys fall into one of 64 buckets. Fixed: the keys are spread. */
#include "bench/faults/fault.h"

#define BUCKETS 64

static struct bucket {
	_Alignas(64) pthread_mutex_t lock;
	long updates;
} buckets[BUCKETS];

static void update_bucket(struct bucket *bucket)
{
	pthread_mutex_lock(&bucket->lock);
	COMPUTE(150);
	bucket->updates++;
	pthread_mutex_unlock(&bucket->lock);
}

static void *apply_updates(void *index)
{
	uint64_t random = index_of(index);

	for (int i = 0; i < 2000; i++) {
		bool popular = !fixed && next_random(&random) % 10 != 0;

		COMPUTE(30);
		update_bucket(&buckets[popular ? 17 : next_random(&random) % BUCKETS]);
	}
	return NULL;
}

static void run(void)
{
	for (int i = 0; i < BUCKETS; i++)
		pthread_mutex_init(&buckets[i].lock, NULL);
	team_run(cpus, apply_updates);
}
