/* Has no fault of its own: the driver plants one in its environment, or in its cgroup. */
#include "bench/faults/fault.h"

#include <omp.h>

static void advance_cell(void)
{
	COMPUTE(1000);
}

static void run(void)
{
	int cells = 500 * omp_get_max_threads();

#pragma omp parallel for schedule(dynamic)
	for (int cell = 0; cell < cells; cell++)
		advance_cell();
}
