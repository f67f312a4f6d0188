/* Each thread of a pool opens OpenMP teams of its own. Fixed: the inner loops are serial. */
#include "bench/faults/fault.h"

static long images;

static NOT_INLINED void sharpen_image(void)
{
	for (int pass = 0; pass < 10; pass++) {
#pragma omp parallel for if (!fixed)
		for (int row = 0; row < 2 * cpus; row++)
			COMPUTE(20 / cpus + 1);
	}
}

static void *convert(void *unused)
{
	while (take_one(&images))
		sharpen_image();
	return unused;
}

static void run(void)
{
	images = 800L * cpus;
	team_run(cpus, convert);
}
