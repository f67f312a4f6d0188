/* Every form of every wait: first on a free object, then timing out on one that is taken. */
#include "basics.h"
#include "tests/programs/clocked.h"

#include <errno.h>
#include <semaphore.h>

#define TIMEOUT_MS 20

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t condition_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t semaphore;
static sem_t initializing;
static struct timespec deadline;

HELPER const struct timespec *soon(clockid_t clock)
{
	deadline = after_ms(clock, TIMEOUT_MS);
	return &deadline;
}

#define TIMED soon(CLOCK_REALTIME)
#define CLOCKED CLOCK_MONOTONIC, soon(CLOCK_MONOTONIC)

static void take_free_objects(void)
{
	CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
	CHECK(!pthread_mutex_trylock(&mutex) && !pthread_mutex_unlock(&mutex));
	CHECK(!pthread_mutex_timedlock(&mutex, TIMED) && !pthread_mutex_unlock(&mutex));
	CHECK(!pthread_mutex_clocklock(&mutex, CLOCKED));
	CHECK(!pthread_rwlock_rdlock(&rwlock) && !pthread_rwlock_tryrdlock(&rwlock));
	CHECK(!pthread_rwlock_timedrdlock(&rwlock, TIMED));
	CHECK(!pthread_rwlock_clockrdlock(&rwlock, CLOCKED));
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_rwlock_unlock(&rwlock));
	CHECK(!pthread_rwlock_wrlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
	CHECK(!pthread_rwlock_trywrlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
	CHECK(!pthread_rwlock_timedwrlock(&rwlock, TIMED) && !pthread_rwlock_unlock(&rwlock));
	CHECK(!pthread_rwlock_clockwrlock(&rwlock, CLOCKED));
	CHECK(!pthread_spin_lock(&spinlock) && !pthread_spin_unlock(&spinlock));
	CHECK(!pthread_spin_trylock(&spinlock));
	CHECK(!sem_wait(&semaphore) && !sem_trywait(&semaphore));
	CHECK(!sem_timedwait(&semaphore, TIMED) && !sem_clockwait(&semaphore, CLOCKED));
}

static void *time_out(void *unused)
{
	CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
	CHECK(pthread_mutex_timedlock(&mutex, TIMED) == ETIMEDOUT);
	CHECK(pthread_mutex_clocklock(&mutex, CLOCKED) == ETIMEDOUT);
	CHECK(pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
	CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
	CHECK(pthread_rwlock_timedrdlock(&rwlock, TIMED) == ETIMEDOUT);
	CHECK(pthread_rwlock_clockrdlock(&rwlock, CLOCKED) == ETIMEDOUT);
	CHECK(pthread_rwlock_timedwrlock(&rwlock, TIMED) == ETIMEDOUT);
	CHECK(pthread_rwlock_clockwrlock(&rwlock, CLOCKED) == ETIMEDOUT);
	CHECK(pthread_spin_trylock(&spinlock) == EBUSY);
	CHECK(sem_trywait(&semaphore) == -1 && errno == EAGAIN);
	CHECK(sem_timedwait(&semaphore, TIMED) == -1 && errno == ETIMEDOUT);
	CHECK(sem_clockwait(&semaphore, CLOCKED) == -1 && errno == ETIMEDOUT);
	pthread_mutex_lock(&condition_lock);
	CHECK(pthread_cond_timedwait(&condition, &condition_lock, TIMED) == ETIMEDOUT);
	CHECK(pthread_cond_clockwait(&condition, &condition_lock, CLOCKED) == ETIMEDOUT);
	pthread_mutex_unlock(&condition_lock);
	return unused;
}

static void initialize(void)
{
	sem_post(&initializing);
	usleep(300000);
}

static void *meet(void *unused)
{
	pthread_setname_np(pthread_self(), "meeter");
	pthread_once(&once, initialize);
	for (int i = 0; i < 10; i++)
		pthread_barrier_wait(&barrier);
	return unused;
}

int main(void)
{
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	pthread_barrier_init(&barrier, NULL, 2);
	sem_init(&semaphore, 0, 4);
	sem_init(&initializing, 0, 0);
	take_free_objects();
	run_together(1, time_out);

	pthread_t other = start(meet);

	sem_wait(&initializing);
	pthread_once(&once, initialize);
	CHECK(pthread_timedjoin_np(other, NULL, TIMED) == ETIMEDOUT);
	CHECK(pthread_clockjoin_np(other, NULL, CLOCKED) == ETIMEDOUT);
	for (int i = 0; i < 10; i++)
		pthread_barrier_wait(&barrier);
	pthread_join(other, NULL);
	return 0;
}
