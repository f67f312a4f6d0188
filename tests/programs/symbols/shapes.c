/* Never run: the symbol tests read what compilers make of it. They refer to lines by their marks.
 */
#include "shapes.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct bucket {
	long count;
	pthread_mutex_t lock;
};

pthread_mutex_t ledger_lock;
struct bucket buckets[64];
struct {
	int version;
	struct {
		pthread_cond_t filled;
		union {
			char padding[128];
			pthread_mutex_t lock;
		};
	} queue;
	pthread_spinlock_t grid[3][4];
} server;
struct {
	int count;
	pthread_spinlock_t lock;
	unsigned long flag : 1;
} flagged;

static OUT_OF_LINE int twin(int value) /* mark: twin */
{
	return printf("first %d", value);
}

static inline __attribute__((always_inline)) int middle(int value)
{
	return shared(value) + 1; /* mark: calls shared */
}

OUT_OF_LINE int outer(int value)
{
	return middle(value) + twin(value); /* mark: calls middle */
}

int (*volatile shared_pointer)(int) = shared;

OUT_OF_LINE pthread_mutex_t *local_lock(void)
{
	static struct bucket once; /* mark: once */

	return &once.lock;
}

static OUT_OF_LINE int cloned(int value, int scale)
{
	if (value == 42) {
		fprintf(stderr, "%d %d", value, scale);
		abort();
	}
	return printf("%d", value * scale) + 1;
}

OUT_OF_LINE void solve(double *values, int count)
{
#pragma omp parallel for /* mark: loop */
	for (int i = 0; i < count; i++)
		values[i] *= shared(i);
#pragma omp parallel /* mark: team */
	{
#pragma omp critical(tally)
		puts("critical");
#pragma omp task /* mark: task */
		{
			puts("task");
		}
	}
}

int main(int argc, char **argv)
{
	solve((double *)argv, argc);
	pthread_mutex_lock(&ledger_lock);
	pthread_mutex_lock(&buckets[argc].lock);
	pthread_mutex_lock(&server.queue.lock);
	pthread_mutex_lock(local_lock());
	pthread_spin_lock(&flagged.lock);
	return outer(argc) + other(argc) + cloned(argc, 3) + cloned(argc + 1, 3) +
	       shared_pointer(argc);
}
