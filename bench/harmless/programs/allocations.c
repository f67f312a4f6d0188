/*
 * Usage: allocations THOUSANDS [overrun] [race]
 * Threads free each other's blocks, handed over through each kind of lock. It is correct unless
 * asked for a fault, which a sanitizer must then report.
 */
#include "bench/support.h"

#include <semaphore.h>

enum {
	THREADS = 3,
	KINDS = 4,
	BATCH = 50
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static sem_t semaphore;
static pthread_barrier_t barrier;
static pthread_cond_t all_arrived = PTHREAD_COND_INITIALIZER;

static long blocks_per_thread, totals[THREADS];
static int arrived;
static volatile int unguarded;
static char *slots[KINDS];

static char *swap(int kind, char *block)
{
	char *old = slots[kind];

	slots[kind] = block;
	return old;
}

static char *hand_over(char *block)
{
	pthread_mutex_lock(&mutex);
	block = swap(0, block);
	pthread_mutex_unlock(&mutex);
	pthread_rwlock_wrlock(&rwlock);
	block = swap(1, block);
	pthread_rwlock_unlock(&rwlock);
	pthread_spin_lock(&spinlock);
	block = swap(2, block);
	pthread_spin_unlock(&spinlock);
	sem_wait(&semaphore);
	block = swap(3, block);
	sem_post(&semaphore);
	return block;
}

static void await_others(void)
{
	pthread_mutex_lock(&mutex);
	arrived++;
	pthread_cond_broadcast(&all_arrived);
	while (arrived < THREADS)
		pthread_cond_wait(&all_arrived, &mutex);
	pthread_mutex_unlock(&mutex);
}

static void *allocate(void *argument)
{
	int index = index_of(argument);
	uint64_t seed = index;

	await_others();
	for (long i = 0; i < blocks_per_thread; i++) {
		size_t size = 1 + next_random(&seed) % 2000;
		char *block = calloc(size, 1);

		totals[index] += (long)size;
		KEEP();
		free(i % BATCH == 0 ? hand_over(block) : block);
	}
	pthread_barrier_wait(&barrier);
	if (index == 0)
		printf("%ld\n", totals[0] + totals[1] + totals[2]);
	return NULL;
}

/* Each thread outlives the others' accesses, which a race detector might otherwise miss. */
static void *race(void *argument)
{
	struct timespec delay = {.tv_nsec = index_of(argument) * 10000000L};

	nanosleep(&delay, NULL);
	unguarded = 1;
	pthread_barrier_wait(&barrier);
	return NULL;
}

int main(int argc, char **argv)
{
	blocks_per_thread = 1000 * number_argument(argc, argv, 1);
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	sem_init(&semaphore, 0, 1);
	pthread_barrier_init(&barrier, NULL, THREADS);
	team_run(THREADS, allocate);
	fflush(stdout);
	if (has_argument(argc, argv, "race"))
		team_run(THREADS, race);
	if (has_argument(argc, argv, "overrun")) {
		volatile char *block = calloc(argc, 1);

		unguarded = block[argc] != 0;
		free((void *)block);
	}
	return EXIT_SUCCESS;
}
