/* Loops, reductions, critical and ordered sections, locks and tasks. */
#include "bench/support.h"

#include <omp.h>

static long count_leaves(int depth)
{
	long left = 0, right = 0;

	if (depth == 0) {
		COMPUTE(100);
		return 1;
	}
#pragma omp task shared(left)
	left = count_leaves(depth - 1);
#pragma omp task shared(right)
	right = count_leaves(depth - 1);
#pragma omp taskwait
	return left + right;
}

int main(void)
{
	long sum = 0, in_critical = 0, under_lock = 0, leaves = 0;
	uint64_t in_order = 0;
	omp_lock_t lock;

	omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
	{
#pragma omp for schedule(dynamic) reduction(+ : sum)
		for (int i = 0; i < 1000; i++) {
			COMPUTE(50);
			sum += i;
#pragma omp critical
			in_critical++;
			omp_set_lock(&lock);
			under_lock++;
			omp_unset_lock(&lock);
		}
#pragma omp for ordered schedule(static, 10)
		for (int i = 0; i < 60; i++) {
#pragma omp ordered
			in_order = in_order * 31 + i;
		}
#pragma omp single
		leaves = count_leaves(8);
	}
	omp_destroy_lock(&lock);
	printf("%ld %ld %ld %ld %lu\n", sum, in_critical, under_lock, leaves, in_order);
	return EXIT_SUCCESS;
}
