/* Uses every call of qprof.h. */
#include "tests/programs/waits/scenario.h"

#include <errno.h>
#include <pthread.h>
#include <qprof.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int own_lock;
static int mailbox;
static long count;
static pthread_mutex_t work_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_times(pthread_mutex_t *mutex, int times)
{
	for (int i = 0; i < times; i++) {
		pthread_mutex_lock(mutex);
		count++;
		pthread_mutex_unlock(mutex);
	}
}

static long names(void)
{
	static pthread_mutex_t shards[3];
	static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
	static pthread_mutex_t unnamed;
	static sem_t permits;
	char name[] = "shard";

	qprof_name_thread("the \"first\" <thread>");
	qprof_name(&shards[0], name);
	qprof_name(&shards[1], name);
	pthread_mutex_init(&shards[1], NULL);
	pthread_mutex_init(&shards[2], NULL);
	qprof_name(&shards[2], name);
	name[0] = '?';
	for (int i = 0; i < 3; i++)
		lock_times(&shards[i], 10);
	lock_times(&work_lock, 1);
	qprof_name(&work_lock, "renamed");
	lock_times(&work_lock, 5);
	qprof_name(&unnamed, "withdrawn");
	qprof_name(&unnamed, NULL);
	lock_times(&unnamed, 4);
	qprof_name(&table, "routes");
	pthread_rwlock_rdlock(&table);
	pthread_rwlock_unlock(&table);
	sem_init(&permits, 0, 1);
	qprof_name(&permits, "tickets");
	sem_wait(&permits);
	culprit(DELAY_S);
	return count;
}

static long misuse(void)
{
	size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char long_name[1000] = "";

	munmap(pages + page, page);
	memset(long_name, 'x', sizeof(long_name) - 1);
	errno = EDOM;
	qprof_name(pages + page - 8, "at the edge");
	qprof_name(NULL, "nothing");
	qprof_name(&work_lock, long_name);
	qprof_name_thread(long_name);
	qprof_name_thread(NULL);
	qprof_lock_releasing(&own_lock);
	qprof_lock_acquired(NULL);
	qprof_wait_end(&mailbox);
	qprof_wait_begin(NULL);
	qprof_wait_end(NULL);
	qprof_wake(NULL);
	qprof_resume();
	qprof_stage(NULL);
	qprof_count(NULL, count++);
	lock_times(&work_lock, 1);
	return errno == EDOM ? count : -1;
}

static void spin_lock(int *lock)
{
	while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
		qprof_lock_waiting(lock);
	qprof_lock_acquired(lock);
}

static void spin_unlock(int *lock)
{
	qprof_lock_releasing(lock);
	__atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}

static void *hold(void *unused)
{
	spin_lock(&own_lock);
	delay_the_other();
	count++;
	spin_unlock(&own_lock);
	return unused;
}

static long spinlock(void)
{
	pthread_t other;

	pthread_create(&other, NULL, hold, NULL);
	meet_the_culprit();
	spin_lock(&own_lock);
	count++;
	spin_unlock(&own_lock);
	pthread_join(other, NULL);
	return count;
}

static void *deliver(void *unused)
{
	delay_the_other();
	qprof_wake(&mailbox);
	__atomic_store_n(&mailbox, 2, __ATOMIC_RELEASE);
	return unused;
}

/* The wait is made of other waits, which must not be counted as well. */
static long queue(void)
{
	const struct timespec past = {1, 0};
	pthread_t other;
	sem_t never;

	sem_init(&never, 0, 0);
	qprof_name(&mailbox, "inbox");
	pthread_create(&other, NULL, deliver, NULL);
	meet_the_culprit();
	qprof_wait_begin(&mailbox);
	sem_timedwait(&never, &past);
	while (!__atomic_load_n(&mailbox, __ATOMIC_ACQUIRE))
		sched_yield();
	qprof_wait_end(&mailbox);
	pthread_join(other, NULL);
	return mailbox;
}

static long stages(void)
{
	lock_times(&work_lock, 1);
	qprof_stage("load");
	lock_times(&work_lock, 2);
	qprof_pause();
	qprof_pause();
	lock_times(&work_lock, 100);
	qprof_resume();
	qprof_stage("solve");
	lock_times(&work_lock, 100);
	qprof_resume();
	lock_times(&work_lock, 4);
	qprof_stage("load");
	lock_times(&work_lock, 8);
	return count;
}

static __attribute__((noinline)) void miss(int bytes)
{
	qprof_count("misses", bytes);
}

static long events(void)
{
	for (int i = 1; i <= 10; i++)
		miss(i);
	for (int i = 0; i < 3; i++) {
		culprit(0.005);
		qprof_trigger();
	}
	return 2;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(names),  SCENARIO(misuse), SCENARIO(spinlock), SCENARIO(queue),
		SCENARIO(stages), SCENARIO(events), {NULL, NULL},
	};

	return run_scenario(scenarios, argc, argv);
}
