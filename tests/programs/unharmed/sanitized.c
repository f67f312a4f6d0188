/* Data that each kind of synchronization protects, and a fault for a sanitizer to find. */
#include "unharmed.h"

#include <semaphore.h>

#define ROUNDS 200

static struct shared {
	pthread_mutex_t mutex;
	pthread_cond_t turn_changed;
	pthread_rwlock_t rwlock;
	pthread_spinlock_t spinlock;
	pthread_barrier_t barrier;
	pthread_once_t once;
	sem_t semaphore;
	long turn, by_timed_lock, by_rwlock, by_spinlock, by_semaphore, by_once, by_barrier[2];
} * shared;

static void set_up(void)
{
	shared->by_once = 1;
}

static void take_turn(long index)
{
	struct timespec deadline = {time(NULL) + 60, 0};

	pthread_mutex_lock(&shared->mutex);
	while (shared->turn % 2 != index)
		pthread_cond_wait(&shared->turn_changed, &shared->mutex);
	shared->turn++;
	pthread_cond_broadcast(&shared->turn_changed);
	pthread_mutex_unlock(&shared->mutex);
	CHECK(pthread_mutex_timedlock(&shared->mutex, &deadline) == 0);
	shared->by_timed_lock++;
	pthread_mutex_unlock(&shared->mutex);
}

static void *work(void *argument)
{
	long index = (long)argument;

	pthread_once(&shared->once, set_up);
	shared->by_barrier[index] = shared->by_once;
	pthread_barrier_wait(&shared->barrier);
	CHECK(shared->by_barrier[!index] == 1);
	for (int i = 0; i < ROUNDS; i++) {
		pthread_rwlock_wrlock(&shared->rwlock);
		shared->by_rwlock++;
		pthread_rwlock_unlock(&shared->rwlock);
		pthread_spin_lock(&shared->spinlock);
		shared->by_spinlock++;
		pthread_spin_unlock(&shared->spinlock);
		sem_wait(&shared->semaphore);
		shared->by_semaphore++;
		sem_post(&shared->semaphore);
		take_turn(index);
	}
	tally(ROUNDS);
	return NULL;
}

static long correct(void)
{
	shared = calloc(1, sizeof(*shared));
	pthread_spin_init(&shared->spinlock, PTHREAD_PROCESS_PRIVATE);
	pthread_barrier_init(&shared->barrier, NULL, 2);
	sem_init(&shared->semaphore, 0, 1);

	pthread_t other = start_thread(work, (void *)1);

	work(NULL);
	join_thread(other);
	return shared->turn + shared->by_timed_lock + shared->by_rwlock + shared->by_spinlock +
	       shared->by_semaphore;
}

/* ThreadSanitizer passes over locks that were only tried. */
static long inverted(void)
{
	static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

	for (int first = 0; first < 2; first++) {
		pthread_mutex_lock(&locks[first]);
		pthread_mutex_lock(&locks[!first]);
		pthread_mutex_unlock(&locks[!first]);
		pthread_mutex_unlock(&locks[first]);
	}
	return 0;
}

RUN_SCENARIOS(SCENARIO(correct), SCENARIO(inverted))
