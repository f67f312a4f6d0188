/* Returns 2 only if every call reaches the same copy of the runtime. */
#include <omp.h>

long plugin_run(void);

long plugin_run(void)
{
	long sum = 0;

#pragma omp parallel num_threads(2)
	{
#pragma omp critical
		sum += omp_get_thread_num();
#pragma omp barrier
#pragma omp single
		{
#pragma omp task shared(sum)
			sum *= omp_get_num_threads();
#pragma omp taskwait
		}
	}
	return sum;
}
