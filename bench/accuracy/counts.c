/* Threads make calls and take locks a random number of times, and count them. */
#include "bench/support.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static _Atomic long descents, mutex_holds, rwlock_holds, spinlock_holds;

static void descend(uint32_t depth)
{
	descents++;
	if (depth > 0)
		descend(depth - 1);
}

static void take_locks(uint32_t choice)
{
	if ((choice & 1 ? pthread_mutex_lock(&mutex) : pthread_mutex_trylock(&mutex)) == 0) {
		mutex_holds++;
		pthread_mutex_unlock(&mutex);
	}
	if ((choice & 6 ? pthread_rwlock_rdlock(&rwlock) : pthread_rwlock_wrlock(&rwlock)) == 0) {
		rwlock_holds++;
		pthread_rwlock_unlock(&rwlock);
	}
	if ((choice & 8 ? pthread_spin_lock(&spinlock) : pthread_spin_trylock(&spinlock)) == 0) {
		spinlock_holds++;
		pthread_spin_unlock(&spinlock);
	}
}

static void *work(void *index)
{
	uint64_t random = index_of(index);

	for (int i = 0; i < 20000; i++) {
		descend(next_random(&random) % 16);
		take_locks(next_random(&random));
	}
	return NULL;
}

int main(void)
{
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	/* Later teams reuse the tables of threads that have ended. */
	for (int team = 0; team < 3; team++)
		team_run(cpu_count() + 1, work);
	report("descend", (double)descents);
	report("mutex", (double)mutex_holds);
	report("rwlock", (double)rwlock_holds);
	report("spinlock", (double)spinlock_holds);
	return 0;
}
