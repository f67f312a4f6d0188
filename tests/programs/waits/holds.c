/* Holds locks, and prints for each name: exclusive, shared and hottest time, as it measured them.
 */
#include "tests/programs/unharmed/unharmed.h"

#include <qprof.h>
#include <sys/mman.h>

#define SHARDS 5000

static pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

UNSEEN double spin(double duration_s)
{
	double begin_s = seconds_on(CLOCK_MONOTONIC);
	double spun_s;

	while ((spun_s = seconds_on(CLOCK_MONOTONIC) - begin_s) < duration_s)
		continue;
	return spun_s;
}

UNSEEN double hold(pthread_mutex_t *mutex, double duration_s)
{
	pthread_mutex_lock(mutex);
	duration_s = spin(duration_s);
	pthread_mutex_unlock(mutex);
	return duration_s;
}

UNSEEN void report(const char *name, double exclusive_s, double shared_s, double hottest_s)
{
	printf("%s %.9f %.9f %.9f\n", name, exclusive_s, shared_s, hottest_s);
	fflush(stdout);
}

/* Every fourth hold is long, which a fixed N would always or never see. */
static void *hold_often(void *sum_s)
{
	for (int i = 0; i < 20000; i++) {
		*(double *)sum_s += hold(&plain_lock, i % 4 ? 1e-6 : 9e-6);
		spin(3e-6);
	}
	return NULL;
}

static long alone(void)
{
	double sum_s = 0;

	hold_often(&sum_s);
	report("plain_lock", sum_s, 0, sum_s);
	return 0;
}

static long contended(void)
{
	double sums_s[2] = {0};
	pthread_t other = start_thread(hold_often, &sums_s[1]);

	hold_often(&sums_s[0]);
	join_thread(other);
	report("plain_lock", sums_s[0] + sums_s[1], 0, sums_s[0] + sums_s[1]);
	return 0;
}

static long readers(void)
{
	static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
	double sums_s[2] = {0};

	for (int i = 0; i < 2000; i++) {
		bool is_reader = i % 5;

		CHECK((is_reader ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&table_lock) ==
		      0);
		sums_s[is_reader] += spin(60e-6);
		pthread_rwlock_unlock(&table_lock);
	}
	report("table_lock", sums_s[0], sums_s[1], sums_s[0]);
	return 0;
}

/* The hot one comes late, after thousands of others. */
static long shards(void)
{
	static pthread_mutex_t shard_locks[SHARDS];
	double sums_s[2] = {0};

	for (int i = 0; i < SHARDS; i++) {
		sums_s[0] += hold(&shard_locks[i], 60e-6);
		if (i > SHARDS / 2)
			sums_s[1] += hold(&shard_locks[7], 60e-6);
	}
	report("shard_locks[]", sums_s[0] + sums_s[1], 0, sums_s[1]);
	return 0;
}

/* Recursion, release out of order, a condition wait, and much brief locking meanwhile. */
static long nested(void)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	double outer_s = 0;
	double plain_s = 0;

	for (int i = 0; i < 100; i++) {
		struct timespec deadline;

		tally(1000);
		pthread_mutex_lock(&outer_lock);
		outer_s += hold(&outer_lock, 1e-3);
		pthread_mutex_lock(&plain_lock);
		pthread_mutex_unlock(&outer_lock);
		plain_s += spin(250e-6);
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_nsec += deadline.tv_nsec < 998000000 ? 2000000 : 0;
		pthread_cond_timedwait(&never, &plain_lock, &deadline);
		plain_s += spin(250e-6);
		pthread_mutex_unlock(&plain_lock);
	}
	report("outer_lock", outer_s, 0, outer_s);
	report("plain_lock", plain_s, 0, plain_s);
	return 0;
}

static long processes(void)
{
	struct {
		pthread_mutex_t lock;
		double common_s;
		double own_s[3];
	} *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	double sum_s = 0;
	double most_s = 0;

	pthread_mutex_init(&shared->lock, NULL);
	qprof_name(&shared->lock, "common");
	for (int i = 0; i < 3; i++) {
		pid_t child = fork();

		if (child == 0) {
			shared->common_s += hold(&shared->lock, 0.03);
			shared->own_s[i] = hold(&plain_lock, 0.03);
			_exit(0);
		}
		CHECK(exit_code_of(child) == 0);
		sum_s += shared->own_s[i];
		most_s = shared->own_s[i] > most_s ? shared->own_s[i] : most_s;
	}
	report("common", shared->common_s, 0, shared->common_s);
	report("plain_lock", sum_s, 0, most_s);
	return 0;
}

static long stages(void)
{
	tally(7);
	qprof_stage("busy");
	tally(2000000);
	return 0;
}

RUN_SCENARIOS(SCENARIO(alone), SCENARIO(contended), SCENARIO(readers), SCENARIO(shards),
	      SCENARIO(nested), SCENARIO(processes), SCENARIO(stages))
