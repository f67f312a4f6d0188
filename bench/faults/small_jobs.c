/* A pool gets one pixel at a time. Fixed: a thousand. */
#include "bench/faults/job_queue.h"

static void *shade(void *unused)
{
	while (take_job())
		for (int i = fixed ? 1000 : 1; i > 0; i--)
			mix(i, 300);
	return unused;
}

static void run(void)
{
	struct team pool = team_start(cpus, shade);

	for (int i = 0; i < 600000; i += fixed ? 1000 : 1)
		add_job(64, pthread_cond_signal);
	close_queue();
	team_join(pool);
}
