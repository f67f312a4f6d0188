/* Counts in many stages. */
#include "tests/programs/unharmed/unharmed.h"

#include <qprof.h>

#define NAMES 1024
#define THREADS 4

static void enter_stage(int number)
{
	char name[32];

	snprintf(name, sizeof(name), "stage%d", number);
	qprof_stage(name);
}

static void *tally_three(void *unused)
{
	tally(3);
	return unused;
}

/* Each stage gets its own number of acquisitions, and those of two threads that reuse a slot. */
static long every_name(void)
{
	for (int step = 0; step < 2 * NAMES; step++) {
		int number = step * 389 % NAMES;

		enter_stage(number);
		tally(number);
		join_thread(start_thread(tally_three, NULL));
	}
	return 0;
}

static void *change_stages(void *first)
{
	for (long step = 0; step < 10000; step++) {
		enter_stage((int)((long)first + step) % NAMES);
		tally(5);
	}
	return NULL;
}

static long changes_on_all_threads(void)
{
	pthread_t threads[THREADS];

	for (long i = 0; i < THREADS; i++)
		threads[i] = start_thread(change_stages, (void *)(100 * i));
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	return 0;
}

static long tables_that_grow(void)
{
	char name[32];

	for (int step = 0; step < 400; step++) {
		enter_stage(step % 200);
		for (int event = 0; event < 150; event++) {
			snprintf(name, sizeof(name), "event%d", event);
			qprof_count(name, 2);
		}
	}
	return 0;
}

static long too_many_names(void)
{
	char name[32];

	for (int number = 0; number < NAMES + 10; number++) {
		enter_stage(number);
		snprintf(name, sizeof(name), "event%d", number);
		qprof_count(name, 1);
		tally(1);
	}
	return 0;
}

RUN_SCENARIOS(SCENARIO(every_name), SCENARIO(changes_on_all_threads), SCENARIO(tables_that_grow),
	      SCENARIO(too_many_names))
