/* A library whose constructor runs before libqprof's, and whose destructor after. */
#include "unharmed.h"

static pthread_mutex_t early_lock = PTHREAD_MUTEX_INITIALIZER;

static void *use_lock(void *unused)
{
	pthread_mutex_lock(&early_lock);
	pthread_mutex_unlock(&early_lock);
	return unused;
}

static __attribute__((constructor)) void begin_early(void)
{
	use_lock(NULL);
	join_thread(start_thread(use_lock, NULL));
	puts("constructed");
}

static __attribute__((destructor)) void end_late(void)
{
	join_thread(start_thread(use_lock, NULL));
	tally(1000);
	puts("destroyed");
}
