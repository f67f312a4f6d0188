/* Each job wakes all of a large pool. Fixed: it wakes one thread. */
#include "bench/faults/job_queue.h"

static void *serve(void *unused)
{
	while (take_job())
		COMPUTE(50);
	return unused;
}

static void run(void)
{
	struct team pool = team_start(24 * cpus, serve);

	for (int i = 0; i < 5000; i++) {
		COMPUTE(100);
		add_job(1000, fixed ? pthread_cond_signal : pthread_cond_broadcast);
	}
	close_queue();
	team_join(pool);
}
