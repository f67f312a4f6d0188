/* Threads draw from random(), which has one lock. Fixed: each has a generator of its own. */
#include "bench/faults/brief_work.h"

NOT_INLINED static void shuffle_deck(struct random_data *own)
{
	for (int card = 0; card < 52; card++) {
		int32_t drawn;

		if (fixed)
			random_r(own, &drawn);
		else
			drawn = (int32_t)random();
		mix(drawn, 30);
	}
}

static void *play(void *unused)
{
	struct random_data own = {0};
	char state[128];

	initstate_r(1, state, sizeof(state), &own);
	for (int game = 0; game < 80000; game++)
		shuffle_deck(&own);
	return unused;
}

static void run(void)
{
	team_run(cpus, play);
}
