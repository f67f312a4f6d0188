/* The holder of a lock sleeps for a backend's answer. Fixed: it sleeps before it locks. */
#include "bench/many/faults/steady.h"

#include <unistd.h>

static pthread_mutex_t session_lock = PTHREAD_MUTEX_INITIALIZER;
static long requests = 160;

static void call_backend(void)
{
	usleep(3000);
}

static void *serve(void *unused)
{
	while (take_one(&requests)) {
		WORK(16000);
		if (fixed)
			call_backend();
		pthread_mutex_lock(&session_lock);
		if (!fixed)
			call_backend();
		pthread_mutex_unlock(&session_lock);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, serve);
}
