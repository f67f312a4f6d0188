/* Each of several dispatchers starts a thread for each request. Fixed: they serve it themselves. */
#include "bench/faults/fault.h"

NOT_INLINED static void *answer(void *unused)
{
	COMPUTE(30);
	return unused;
}

static void *dispatch(void *unused)
{
	for (int i = 0; i < 8000; i++) {
		pthread_t thread;

		if (fixed)
			answer(NULL);
		else if (pthread_create(&thread, NULL, answer, NULL) == 0)
			pthread_join(thread, NULL);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, dispatch);
}
