/* A user's program, for building against an installed qprof. */
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>

static pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;
static int total;

static void add_one(void)
{
	pthread_mutex_lock(&total_lock);
	total++;
	pthread_mutex_unlock(&total_lock);
}

static void *add_many(void *unused)
{
	for (int i = 0; i < 500; i++)
		add_one();
	return unused;
}

int main(void)
{
	pthread_t helper;

	pthread_create(&helper, NULL, add_many, NULL);
	add_many(NULL);
	pthread_join(helper, NULL);
	printf("%d\n", total);
	return 0;
}
