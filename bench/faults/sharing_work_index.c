/* Threads claim items one at a time from an atomic index. Fixed: a thousand at a time. */
#include "bench/faults/fault.h"

#define ITEMS 30000000

static _Alignas(128) long next_item;

static void *grade_items(void *unused)
{
	long batch = fixed ? 1000 : 1;
	uint64_t state = 1;

	for (long item; (item = __atomic_fetch_add(&next_item, batch, __ATOMIC_RELAXED)) < ITEMS;) {
		for (long i = 0; i < batch; i++) {
			state += item;
			HASH(state, 12);
		}
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, grade_items);
}
