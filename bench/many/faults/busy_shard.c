/* Half of the keys fall into one of 256 shards. Fixed: they are spread. */
#include "bench/many/faults/steady.h"

#define SHARDS 256

static struct shard {
	_Alignas(64) pthread_mutex_t lock;
} shards[SHARDS];

static long keys = 320;

static void merge_key(struct shard *shard)
{
	pthread_mutex_lock(&shard->lock);
	WORK(3200);
	pthread_mutex_unlock(&shard->lock);
}

static void *merge(void *unused)
{
	for (long key; (key = __atomic_fetch_sub(&keys, 1, __ATOMIC_RELAXED)) > 0;) {
		WORK(5000);
		merge_key(&shards[!fixed && key % 2 ? 17 : key % SHARDS]);
	}
	return unused;
}

static void run(void)
{
	for (int i = 0; i < SHARDS; i++)
		pthread_mutex_init(&shards[i].lock, NULL);
	team_run(cpus, merge);
}
