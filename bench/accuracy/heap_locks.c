/* Two unrelated locks come from one wrapper, and one of 64 shards takes half the traffic. */
#include "bench/support.h"

#define ROUNDS 3000
#define SHARDS 64
#define HOT_SHARD 41

static pthread_mutex_t *account_lock;
static pthread_mutex_t *journal_lock;
static pthread_mutex_t shards[SHARDS];

NOT_INLINED static pthread_mutex_t *make_lock(void)
{
	pthread_mutex_t *lock = malloc(sizeof(*lock));

	if (!lock || pthread_mutex_init(lock, NULL) != 0)
		errx(EXIT_FAILURE, "cannot make a lock");
	return lock;
}

NOT_INLINED static void open_accounts(void)
{
	account_lock = make_lock();
}

NOT_INLINED static void open_journal(void)
{
	journal_lock = make_lock();
}

static void hold(pthread_mutex_t *lock, int microseconds)
{
	pthread_mutex_lock(lock);
	COMPUTE(microseconds);
	pthread_mutex_unlock(lock);
}

static void *work(void *index)
{
	uint64_t random = index_of(index);

	for (int i = 0; i < ROUNDS; i++) {
		bool hot = next_random(&random) % 2;

		hold(account_lock, 1);
		if (i % 3 == 0)
			hold(journal_lock, 1);
		hold(&shards[hot ? HOT_SHARD : next_random(&random) % SHARDS], 50);
	}
	return NULL;
}

int main(void)
{
	int threads = cpu_count();

	open_accounts();
	open_journal();
	for (int i = 0; i < SHARDS; i++)
		pthread_mutex_init(&shards[i], NULL);
	team_run(threads, work);
	report("account_lock", (double)threads * ROUNDS);
	report("journal_lock", (double)threads * ROUNDS / 3);
	report("hot_shard", HOT_SHARD);
	return 0;
}
