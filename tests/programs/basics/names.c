/* Locks that must be told apart, and locks that must count as one. */
#include "basics.h"

#define BUCKETS 3000

static struct {
	long value;
	pthread_mutex_t lock;
} buckets[BUCKETS];

REAL_CALL pthread_mutex_t *lock_new(void)
{
	pthread_mutex_t *lock = malloc(sizeof(*lock));

	pthread_mutex_init(lock, NULL);
	return lock;
}

REAL_CALL void use(pthread_mutex_t *lock, int times)
{
	for (int i = 0; i < times; i++) {
		pthread_mutex_lock(lock);
		pthread_mutex_unlock(lock);
	}
}

REAL_CALL void open_accounts(void)
{
	for (int i = 0; i < 10; i++) {
		pthread_mutex_t *lock = lock_new();

		use(lock, 3);
		free(lock);
	}
}

/* malloc gives this lock the address that the accounts' had. */
REAL_CALL void open_journal(void)
{
	pthread_mutex_t *lock = lock_new();

	use(lock, 7);
	free(lock);
}

REAL_CALL void first_owner(void)
{
	static pthread_mutex_t twin = PTHREAD_MUTEX_INITIALIZER;

	use(&twin, 11);
}

REAL_CALL void second_owner(void)
{
	static pthread_mutex_t twin = PTHREAD_MUTEX_INITIALIZER;

	use(&twin, 13);
}

static void *wait_for_bucket(void *unused)
{
	struct timespec deadline = after_ms(CLOCK_REALTIME, 5);

	CHECK(pthread_mutex_timedlock(&buckets[2017].lock, &deadline) != 0);
	return unused;
}

int main(void)
{
	open_accounts();
	open_journal();
	first_owner();
	second_owner();
	for (int i = 0; i < BUCKETS; i++)
		use(&buckets[i].lock, 2);
	pthread_mutex_lock(&buckets[2017].lock);
	run_together(1, wait_for_bucket);
	return 0;
}
