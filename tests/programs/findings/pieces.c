/* Hands out known numbers of OpenMP chunks and tasks, and wakes a herd a known number of times. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define WAITERS 4
#define BROADCASTS 200

static long visits;

static void visit(void)
{
	__atomic_fetch_add(&visits, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void constant_bounds(void)
{
#pragma omp parallel for schedule(dynamic, 7) num_threads(3)
	for (int i = 0; i < 1000; i++)
		visit();
}

__attribute__((noinline)) static void downwards(long first)
{
#pragma omp parallel for schedule(dynamic, 2) num_threads(3)
	for (long i = first; i > -10; i -= 3)
		visit();
}

__attribute__((noinline)) static void huge_bounds(unsigned long long first, unsigned long long end)
{
#pragma omp parallel for schedule(monotonic : dynamic) num_threads(3)
	for (unsigned long long i = first; i < end; i++)
		visit();
}

__attribute__((noinline)) static void tasks(void)
{
#pragma omp parallel num_threads(3)
#pragma omp single
	for (int i = 0; i < 500; i++) {
#pragma omp task
		visit();
	}
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int waits;
static bool is_over;

static void *await_end(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!is_over) {
		waits++;
		pthread_cond_wait(&changed, &lock);
	}
	pthread_mutex_unlock(&lock);
	return unused;
}

/* Each broadcast but the last wakes every waiter for nothing. */
__attribute__((noinline)) static void rouse(void)
{
	pthread_t threads[WAITERS];

	for (int i = 0; i < WAITERS; i++)
		pthread_create(&threads[i], NULL, await_end, NULL);
	for (int sent = 0; sent <= BROADCASTS;) {
		pthread_mutex_lock(&lock);
		if (waits >= WAITERS * (sent + 1)) {
			is_over = sent++ == BROADCASTS;
			pthread_cond_broadcast(&changed);
		}
		pthread_mutex_unlock(&lock);
		nanosleep(&(struct timespec){0, 10000}, NULL);
	}
	for (int i = 0; i < WAITERS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "herd") == 0) {
		rouse();
		return 0;
	}
	constant_bounds();
	downwards(289 + argc);
	huge_bounds(~0ULL - 50 * (unsigned)argc, ~0ULL);
	huge_bounds(argc, 0);
	tasks();
	printf("%ld\n", visits);
	return 0;
}
