/*
 * Threads add up their results in their arguments, which lie side by side on the first thread's
 * stack. Fixed: those are a cache line apart.
 */
#include "bench/faults/fault.h"

#define MOST_THREADS 64

struct moments {
	uint64_t sum, squares;
};

static void *accumulate_moments(void *argument)
{
	volatile struct moments *moments = argument;
	uint64_t state = 1;

	for (long i = 0; i < 120000000; i++) {
		uint64_t value = next_random(&state);

		moments->sum += value;
		moments->squares += value * value;
	}
	return NULL;
}

static void run(void)
{
	_Alignas(128) struct moments moments[8 * MOST_THREADS] = {0};
	pthread_t threads[MOST_THREADS];
	size_t count = cpus < MOST_THREADS ? cpus : MOST_THREADS;

	for (size_t i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, accumulate_moments,
			       &moments[i * (fixed ? 8 : 1)]);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}
