/* Does a step for each number that it reads from the named pipe, and says so. 0 deadlocks it. */
#include "basics.h"

static pthread_mutex_t step_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

REAL_CALL void step(void)
{
	pthread_mutex_lock(&step_lock);
	WORK(5);
	pthread_mutex_unlock(&step_lock);
}

static void *lock_backwards(void *unused)
{
	pthread_mutex_lock(&other_lock);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&step_lock);
	return unused;
}

static void deadlock(void)
{
	pthread_barrier_init(&both_hold_one, NULL, 2);
	pthread_mutex_lock(&step_lock);
	start(lock_backwards);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&other_lock);
}

int main(int argc, char **argv)
{
	char line[32];

	printf("pid %d\n", getpid());
	fflush(stdout);

	FILE *orders = argc == 2 ? fopen(argv[1], "r") : NULL;

	while (orders && fgets(line, sizeof(line), orders)) {
		long steps = strtol(line, NULL, 10);

		if (steps == 0)
			deadlock();
		for (long i = 0; i < steps; i++)
			step();
		printf("did %ld\n", steps);
		fflush(stdout);
	}
	return 0;
}
