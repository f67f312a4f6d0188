/* A process for each CPU opens a team of a thread for each CPU. Fixed: of one thread. */
#include "bench/faults/fault.h"

#include <sys/wait.h>
#include <unistd.h>

NOT_INLINED static void fit_model(void)
{
#pragma omp parallel for num_threads(fixed ? 1 : cpus)
	for (int part = 0; part < cpus; part++)
		COMPUTE(200);
}

static void run(void)
{
	for (int fold = 0; fold < cpus; fold++) {
		if (fork())
			continue;
		for (int i = 0; i < 600; i++)
			fit_model();
		exit(EXIT_SUCCESS);
	}
	while (wait(NULL) > 0)
		;
}
