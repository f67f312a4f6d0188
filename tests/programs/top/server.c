/*
 * Usage: server IDLE_THREADS [deadlock]. Two threads contend for a lock until the process is
 * killed. SIGUSR1 sends them to sleep.
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static volatile sig_atomic_t is_resting;

__attribute__((noinline)) static void balance_books(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static void *post_entries(void *unused)
{
	while (!is_resting) {
		pthread_mutex_lock(&ledger_lock);
		balance_books();
		pthread_mutex_unlock(&ledger_lock);
	}
	sleep(1000);
	return unused;
}

static void *cross_locks(void *is_reversed)
{
	pthread_mutex_lock(is_reversed ? &audit_lock : &ledger_lock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(is_reversed ? &ledger_lock : &audit_lock);
	return NULL;
}

static void *stand_by(void *unused)
{
	static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&queue_lock);
	while (true)
		pthread_cond_wait(&has_work, &queue_lock);
	return unused;
}

static void rest(int signal_number)
{
	is_resting = signal_number;
}

static void start(void *(*function)(void *), void *argument, const char *name)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument) != 0)
		abort();
	pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, rest);
	pthread_barrier_init(&both_hold, NULL, 2);
	start(argc > 2 ? cross_locks : post_entries, NULL, "clerk-1");
	start(argc > 2 ? cross_locks : post_entries, argv, "clerk-2");
	for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
		start(stand_by, NULL, "idle\033]0;x\a");
	puts("ready");
	fflush(stdout);
	while (true)
		pause();
}
