/* Settings that all threads read lie beside a count that one keeps. Fixed: it is elsewhere. */
#include "bench/faults/fault.h"

static _Alignas(128) struct {
	long limit, ticks;
} server = {100, 0};
static _Alignas(128) long distant_ticks;

static void *filter_values(void *index)
{
	long *ticks = fixed ? &distant_ticks : &server.ticks;
	uint64_t state = 1;

	for (long i = 0; i < 25000000; i++) {
		state += __atomic_load_n(&server.limit, __ATOMIC_RELAXED);
		HASH(state, 8);
		if (index_of(index) == 0)
			__atomic_fetch_add(ticks, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void run(void)
{
	team_run(cpus, filter_values);
}
