/* Each job wakes all of a large pool. Fixed: it wakes one thread. */
#include "bench/faults/job_queue.h"

static void *serve(void *unused)
{
	while (take_job())
		COMPUTE(25);
	return unused;
}

static void run(void)
{
	struct team pool = team_start(12 * cpus, serve);

	for (int i = 0; i < 15000; i++)
		add_job(1, fixed ? pthread_cond_signal : pthread_cond_broadcast);
	close_queue();
	team_join(pool);
}
