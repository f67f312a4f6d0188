/* Each thread has a spin lock that nobody else takes, in one array. Fixed: they are spaced out. */
#include "bench/faults/fault.h"

#define MOST_THREADS 64

static _Alignas(128) pthread_spinlock_t shard_locks[32 * MOST_THREADS];

static void *update_shard(void *index)
{
	pthread_spinlock_t *lock = &shard_locks[index_of(index) % MOST_THREADS * (fixed ? 32L : 1)];
	uint64_t state = 1;

	pthread_spin_init(lock, PTHREAD_PROCESS_PRIVATE);
	for (long i = 0; i < 8000000; i++) {
		pthread_spin_lock(lock);
		HASH(state, 10);
		pthread_spin_unlock(lock);
		HASH(state, 10);
	}
	return NULL;
}

static void run(void)
{
	team_run(cpus, update_shard);
}
