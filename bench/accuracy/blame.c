/* Three functions hold one mutex. From a log of every hold, works out whom the waiters waited for.
 */
#include "bench/support.h"

#define HOLDS 450

static const char *const holder_names[] = {"hold_briefly", "hold_longer", "hold_longest"};
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int next_hold;
static struct hold {
	int holder;
	double asked_s, acquired_s, released_s;
} holds[HOLDS];

static void hold_briefly(void)
{
	COMPUTE(1000);
}

static void hold_longer(void)
{
	COMPUTE(2000);
}

static void hold_longest(void)
{
	COMPUTE(5000);
}

static void *contend(void *index)
{
	uint64_t random = index_of(index);

	for (int next; (next = next_hold++) < HOLDS;) {
		struct hold *hold = &holds[next];
		uint32_t draw = next_random(&random) % 10;

		hold->holder = (draw >= 6) + (draw >= 8);
		hold->asked_s = now_s();
		pthread_mutex_lock(&shared_lock);
		hold->acquired_s = now_s();
		if (hold->holder == 0)
			hold_briefly();
		else if (hold->holder == 1)
			hold_longer();
		else
			hold_longest();
		hold->released_s = now_s();
		pthread_mutex_unlock(&shared_lock);
		COMPUTE(500);
	}
	return NULL;
}

/* A wait ends before its own hold begins, so it covers the whole or the end of any other. */
SUPPORT double waited_during(const struct hold *waiter, const struct hold *holder)
{
	if (waiter->acquired_s <= holder->acquired_s || waiter->asked_s >= holder->released_s)
		return 0;
	return holder->released_s -
	       (waiter->asked_s > holder->acquired_s ? waiter->asked_s : holder->acquired_s);
}

int main(void)
{
	double blame_s[3] = {0};

	team_run(cpu_count() + 1, contend);
	for (int waiter = 0; waiter < HOLDS; waiter++)
		for (int held = 0; held < HOLDS; held++)
			blame_s[holds[held].holder] += waited_during(&holds[waiter], &holds[held]);
	for (int holder = 0; holder < 3; holder++)
		report(holder_names[holder], blame_s[holder]);
	return 0;
}
