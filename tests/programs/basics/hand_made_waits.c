/* Usage: hand_made_waits sleep|yield|skip|meet */
#include "basics.h"

#include <sched.h>

#define ROUNDS 20

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_arrived = PTHREAD_COND_INITIALIZER;
static int started, arrived, generation, is_done, yields;

REAL_CALL void update_table(void)
{
	WORK(300);
}

static void *retry(void *unused)
{
	while (pthread_mutex_trylock(&table_lock) != 0)
		yields ? sched_yield() : usleep(1000);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

/* It leaves its chore for the next period, and so does not wait for the lock. */
static void *skip(void *unused)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED)) {
		if (pthread_mutex_trylock(&table_lock) == 0)
			pthread_mutex_unlock(&table_lock);
		usleep(50000);
	}
	return unused;
}

REAL_CALL void solve_part(void)
{
	WORK(15);
}

/* Each of two threads has the work in every other round. */
static void *meet(void *unused)
{
	int self = __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);

	for (int round = 0; round < ROUNDS; round++) {
		if (round % 2 == self)
			solve_part();
		pthread_mutex_lock(&table_lock);
		if (++arrived % 2 == 0) {
			generation++;
			pthread_cond_broadcast(&all_arrived);
		}
		while (generation == round)
			pthread_cond_wait(&all_arrived, &table_lock);
		pthread_mutex_unlock(&table_lock);
	}
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (strcmp(argv[1], "meet") == 0) {
		run_together(2, meet);
		return 0;
	}
	yields = strcmp(argv[1], "yield") == 0;
	pthread_mutex_lock(&table_lock);

	pthread_t other = start(strcmp(argv[1], "skip") == 0 ? skip : retry);

	update_table();
	pthread_mutex_unlock(&table_lock);
	__atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
	pthread_join(other, NULL);
	return 0;
}
