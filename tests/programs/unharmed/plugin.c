/* Built under two names, as libraries of the same layout. */
#include "unharmed.h"

static pthread_mutex_t PLUGIN_LOCK = PTHREAD_MUTEX_INITIALIZER;

static REAL_CALL void PLUGIN_WORK(void)
{
	pthread_mutex_lock(&PLUGIN_LOCK);
	pthread_mutex_unlock(&PLUGIN_LOCK);
}

void plugin_run(int count)
{
	for (int i = 0; i < count; i++)
		PLUGIN_WORK();
}
