/* Each thread counts atomically in its own element of an array. Fixed: they use every eighth. */
#include "bench/faults/fault.h"

#define MOST_THREADS 64

static _Alignas(128) struct {
	long requests, bytes;
} traffic[8 * MOST_THREADS];

static void *serve_requests(void *index)
{
	int slot = index_of(index) % MOST_THREADS * (fixed ? 8 : 1);
	uint64_t state = 1;

	for (long i = 0; i < 12000000; i++) {
		HASH(state, 12);
		__atomic_fetch_add(&traffic[slot].bytes, state & 255, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void run(void)
{
	team_run(cpus, serve_requests);
}
