/* A mutex is held while its holder sleeps. Fixed: it sleeps after unlocking. */
#include "bench/faults/fault.h"

#include <unistd.h>

static pthread_mutex_t session_lock = PTHREAD_MUTEX_INITIALIZER;
static long requests;

static void render_reply(void)
{
	COMPUTE(1000);
}

static void call_backend(void)
{
	usleep(1000);
	KEEP();
}

static void *serve(void *unused)
{
	while (take_one(&requests)) {
		pthread_mutex_lock(&session_lock);
		if (!fixed)
			call_backend();
		pthread_mutex_unlock(&session_lock);
		if (fixed)
			call_backend();
		render_reply();
	}
	return unused;
}

static void run(void)
{
	requests = 300L * cpus;
	team_run(4 * cpus, serve);
}
