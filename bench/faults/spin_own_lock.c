/*
 * A lock made of an atomic exchange, which pauses, yields or does neither. Fixed: the pricing is
 * done before locking.
 */
#include "bench/faults/fault.h"

static int book_taken;

static NOT_INLINED void lock_book(bool pauses, bool yields)
{
	if (yields) {
		while (__atomic_exchange_n(&book_taken, 1, __ATOMIC_ACQUIRE))
			sched_yield();
		return;
	}
	while (__atomic_exchange_n(&book_taken, 1, __ATOMIC_ACQUIRE))
		while (pauses && __atomic_load_n(&book_taken, __ATOMIC_RELAXED))
			PAUSE();
}

static NOT_INLINED void parse_order(void)
{
	COMPUTE(30);
}

static NOT_INLINED void price_order(void)
{
	COMPUTE(120);
}

static void *match_orders(void *unused)
{
	bool pauses = has_variant("pause");
	bool yields = has_variant("yield");

	for (int i = 0; i < 3000; i++) {
		parse_order();
		if (fixed)
			price_order();
		lock_book(pauses, yields);
		if (!fixed)
			price_order();
		__atomic_store_n(&book_taken, 0, __ATOMIC_RELEASE);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, match_orders);
}
