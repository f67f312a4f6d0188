/* Readers never wait for each other, but all write the lock. Fixed: each takes it for many reads.
 */
#include "bench/faults/fault.h"

#define READS 6000000

static _Alignas(128) pthread_rwlock_t routes_lock = PTHREAD_RWLOCK_INITIALIZER;

static void *route_packets(void *unused)
{
	int batch = fixed ? 1000 : 1;
	uint64_t state = 1;

	for (long i = 0; i < READS; i += batch) {
		pthread_rwlock_rdlock(&routes_lock);
		for (int k = 0; k < batch; k++)
			HASH(state, 40);
		pthread_rwlock_unlock(&routes_lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, route_packets);
}
