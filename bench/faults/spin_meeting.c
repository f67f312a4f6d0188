/*
 * A barrier made of atomics, at which one thread is late. Fixed: all share its extra work. With
 * `crowd` the work is even, but there are two threads for each CPU until it is fixed.
 */
#include "bench/faults/fault.h"

static int members, arrivals, generation;

static NOT_INLINED void await_team(void)
{
	int present = __atomic_load_n(&generation, __ATOMIC_ACQUIRE);

	if (__atomic_add_fetch(&arrivals, 1, __ATOMIC_ACQ_REL) == members) {
		__atomic_store_n(&arrivals, 0, __ATOMIC_RELAXED);
		__atomic_store_n(&generation, present + 1, __ATOMIC_RELEASE);
	}
	while (__atomic_load_n(&generation, __ATOMIC_ACQUIRE) == present)
		PAUSE();
}

static NOT_INLINED void relax_cells(void)
{
	COMPUTE(600 * cpus / members);
}

static NOT_INLINED void resolve_contacts(void)
{
	COMPUTE(fixed ? 3000 / cpus : 3000);
}

static void *simulate(void *index)
{
	bool is_uneven = !has_variant("crowd");

	for (int step = 0; step < 250; step++) {
		relax_cells();
		if (is_uneven && (fixed || index_of(index) == 0))
			resolve_contacts();
		await_team();
	}
	return NULL;
}

static void run(void)
{
	members = has_variant("crowd") && !fixed ? 2 * cpus : cpus;
	team_run(members, simulate);
}
