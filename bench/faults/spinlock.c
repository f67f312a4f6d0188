/* Every CPU looks busy, but all except one spin. Fixed: the sorting is done before locking. */
#include "bench/faults/fault.h"

static pthread_spinlock_t queue_lock;

static void collect_batch(void)
{
	COMPUTE(30);
}

static void sort_batch(void)
{
	COMPUTE(90);
}

static void *submit_batches(void *unused)
{
	for (int i = 0; i < 3200; i++) {
		collect_batch();
		if (fixed)
			sort_batch();
		pthread_spin_lock(&queue_lock);
		if (!fixed)
			sort_batch();
		pthread_spin_unlock(&queue_lock);
	}
	return unused;
}

static void run(void)
{
	pthread_spin_init(&queue_lock, PTHREAD_PROCESS_PRIVATE);
	team_run(cpus, submit_batches);
}
