/* Kinds and uses of locks whose results a wrapper could change. */
#include "tests/programs/clocked.h"
#include "unharmed.h"

#include <semaphore.h>
#include <sys/mman.h>

static pthread_mutex_t special_lock;

static void initialize(pthread_mutex_t *mutex, int type, int robustness, int protocol, int sharing)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, type);
	pthread_mutexattr_setrobust(&attributes, robustness);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setpshared(&attributes, sharing);
	CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

static void *try_to_lock(void *mutex)
{
	return (void *)(long)pthread_mutex_trylock(mutex);
}

static void *unlock(void *mutex)
{
	return (void *)(long)pthread_mutex_unlock(mutex);
}

static long in_thread(void *(*run)(void *), void *argument)
{
	return (long)join_thread(start_thread(run, argument));
}

static long recursive(void)
{
	initialize(&special_lock, PTHREAD_MUTEX_RECURSIVE, 0, 0, 0);
	for (int i = 0; i < 3; i++)
		CHECK(pthread_mutex_lock(&special_lock) == 0);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_mutex_unlock(&special_lock) == 0);
	CHECK(in_thread(try_to_lock, &special_lock) == EBUSY);
	culprit(DELAY_S);
	CHECK(pthread_mutex_unlock(&special_lock) == 0);
	CHECK(pthread_mutex_unlock(&special_lock) == EPERM);
	return 0;
}

static long error_checking(void)
{
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

	initialize(&special_lock, PTHREAD_MUTEX_ERRORCHECK, 0, 0, 0);
	CHECK(pthread_mutex_unlock(&special_lock) == EPERM);
	CHECK(pthread_cond_wait(&condition, &special_lock) == EPERM);
	CHECK(pthread_mutex_lock(&special_lock) == 0);
	CHECK(pthread_mutex_lock(&special_lock) == EDEADLK);
	CHECK(pthread_mutex_trylock(&special_lock) == EBUSY);
	CHECK(pthread_mutex_destroy(&special_lock) == EBUSY);
	CHECK(in_thread(unlock, &special_lock) == EPERM);
	CHECK(pthread_rwlock_wrlock(&rwlock) == 0);
	CHECK(pthread_rwlock_rdlock(&rwlock) == EDEADLK);
	CHECK(pthread_rwlock_unlock(&rwlock) == 0);
	CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);
	culprit(DELAY_S);
	return pthread_mutex_unlock(&special_lock);
}

static long robust(void)
{
	initialize(&special_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, 0, 0);
	CHECK(in_thread(try_to_lock, &special_lock) == 0);
	CHECK(pthread_mutex_lock(&special_lock) == EOWNERDEAD);
	CHECK(pthread_mutex_consistent(&special_lock) == 0);
	CHECK(pthread_mutex_unlock(&special_lock) == 0);
	CHECK(in_thread(try_to_lock, &special_lock) == 0);
	CHECK(pthread_mutex_lock(&special_lock) == EOWNERDEAD);
	CHECK(pthread_mutex_unlock(&special_lock) == 0);
	for (int i = 0; i < 3; i++)
		CHECK(pthread_mutex_lock(&special_lock) == ENOTRECOVERABLE);
	return 0;
}

static void *wait_for_special_lock(void *unused)
{
	meet_the_culprit();
	CHECK(pthread_mutex_lock(&special_lock) == 0);
	CHECK(pthread_mutex_unlock(&special_lock) == 0);
	return unused;
}

static long priority_inheriting(void)
{
	initialize(&special_lock, PTHREAD_MUTEX_ERRORCHECK, 0, PTHREAD_PRIO_INHERIT, 0);

	pthread_t waiter = start_thread(wait_for_special_lock, NULL);

	CHECK(pthread_mutex_lock(&special_lock) == 0);
	CHECK(pthread_mutex_lock(&special_lock) == EDEADLK);
	delay_the_other();
	CHECK(pthread_mutex_unlock(&special_lock) == 0);
	return (long)join_thread(waiter);
}

static long process_shared(void)
{
	struct {
		pthread_mutex_t lock;
		int child_is_waiting;
		long sum;
	} *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			 -1, 0);

	initialize(&shared->lock, PTHREAD_MUTEX_NORMAL, 0, 0, PTHREAD_PROCESS_SHARED);
	pthread_mutex_lock(&shared->lock);

	pid_t child = fork();

	if (child == 0) {
		__atomic_store_n(&shared->child_is_waiting, 1, __ATOMIC_RELAXED);
	} else {
		while (!__atomic_load_n(&shared->child_is_waiting, __ATOMIC_RELAXED))
			continue;
		culprit(DELAY_S);
		pthread_mutex_unlock(&shared->lock);
	}
	for (int i = 0; i < 20000; i++) {
		pthread_mutex_lock(&shared->lock);
		shared->sum++;
		pthread_mutex_unlock(&shared->lock);
	}
	if (child == 0)
		_exit(0);
	CHECK(exit_code_of(child) == 0);
	return shared->sum;
}

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;

static long out_of_order(void)
{
	pthread_mutex_lock(&first_lock);
	pthread_mutex_lock(&second_lock);
	pthread_mutex_unlock(&first_lock);
	culprit(DELAY_S);
	return pthread_mutex_unlock(&second_lock);
}

static pthread_spinlock_t passed_spinlock;

static void *unlock_both(void *unused)
{
	pthread_spin_unlock(&passed_spinlock);
	pthread_mutex_unlock(&first_lock);
	return unused;
}

static long released_by_another(void)
{
	pthread_spin_init(&passed_spinlock, 0);
	pthread_mutex_lock(&second_lock);
	for (int i = 0; i < 40; i++) {
		pthread_mutex_lock(&first_lock);
		pthread_spin_lock(&passed_spinlock);
		in_thread(unlock_both, NULL);
	}
	culprit(DELAY_S);
	return pthread_mutex_unlock(&second_lock);
}

static long many_held(void)
{
	static pthread_mutex_t stripes[100];

	for (size_t i = 0; i < LENGTH(stripes); i++)
		pthread_mutex_lock(&stripes[i]);
	for (size_t i = 0; i < LENGTH(stripes); i++)
		pthread_mutex_unlock(&stripes[i]);
	culprit(DELAY_S);
	return 0;
}

struct pair {
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
};

/* Neither initialized by a call nor destroyed, like std::mutex and std::shared_mutex. */
UNSEEN void use_as_new(struct pair *pair, int uses)
{
	*pair = (struct pair){PTHREAD_MUTEX_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
	for (int i = 0; i < uses; i++) {
		pthread_mutex_lock(&pair->mutex);
		pthread_mutex_unlock(&pair->mutex);
		pthread_rwlock_rdlock(&pair->rwlock);
		pthread_rwlock_unlock(&pair->rwlock);
	}
}

static REAL_CALL void first_tenant(struct pair *pair)
{
	use_as_new(pair, 300);
}

static REAL_CALL void second_tenant(struct pair *pair)
{
	use_as_new(pair, 500);
}

static long reused_memory(void)
{
	struct pair *pair = malloc(sizeof(*pair));

	first_tenant(pair);
	second_tenant(pair);
	free(pair);
	return 0;
}

static void print_result(int result)
{
	printf("%d ", result < 0 ? errno : result);
}

static void *try_time_outs(void *unused)
{
	static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	const struct timespec times[] = {{0, -1}, {0, 1000000000}, {-1, 0}, {0, 0}};
	const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID};
	sem_t semaphore;

	/* The first call of each finds the object free, and later ones find it taken. */
	for (size_t i = 0; i < LENGTH(times) * LENGTH(clocks); i++) {
		const struct timespec *time = &times[i / LENGTH(clocks)];
		clockid_t clock = clocks[i % LENGTH(clocks)];

		pthread_mutex_init(&special_lock, NULL);
		pthread_rwlock_init(&rwlock, NULL);
		sem_init(&semaphore, 0, 1);
		for (int round = 0; round < 2; round++) {
			print_result(pthread_mutex_clocklock(&special_lock, clock, time));
			print_result(pthread_mutex_timedlock(&special_lock, time));
			print_result(pthread_rwlock_clockrdlock(&rwlock, clock, time));
			print_result(pthread_rwlock_timedrdlock(&rwlock, time));
			print_result(pthread_rwlock_clockwrlock(&rwlock, clock, time));
			print_result(pthread_rwlock_timedwrlock(&rwlock, time));
			print_result(sem_clockwait(&semaphore, clock, time));
			print_result(sem_timedwait(&semaphore, time));
		}
		print_result(pthread_cond_clockwait(&condition, &special_lock, clock, time));
		print_result(pthread_cond_timedwait(&condition, &special_lock, time));
		print_result(pthread_mutex_trylock(&special_lock));
	}
	return unused;
}

static long time_outs(void)
{
	return in_thread(try_time_outs, NULL);
}

RUN_SCENARIOS(SCENARIO(recursive), SCENARIO(error_checking), SCENARIO(robust),
	      SCENARIO(priority_inheriting), SCENARIO(process_shared), SCENARIO(out_of_order),
	      SCENARIO(released_by_another), SCENARIO(many_held), SCENARIO(reused_memory),
	      SCENARIO(time_outs))
