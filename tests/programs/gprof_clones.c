/* At -O2 all the time is in symbols that gprof drops: an OpenMP body, and gcc's stir.isra.0. */
#include "tests/programs/clocks.h"

static volatile long sink;

#define SPIN(step)                                                                                 \
	for (double end_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.1;                             \
	     seconds_on(CLOCK_THREAD_CPUTIME_ID) < end_s;)                                         \
		for (int i = 0; i < 5000000; i++)                                                  \
	sink += (step)

struct spoon {
	long unused, size;
};

static __attribute__((noinline)) void stir(const struct spoon *spoon)
{
	long size = spoon->size;

	SPIN(size);
}

void solve(void);

/* It opens the region with a jump, and so is on no stack. */
__attribute__((noinline)) void solve(void)
{
#pragma omp parallel num_threads(2)
	SPIN(1);
}

int main(int argc, char **argv)
{
	(void)argv;
	solve();
	stir(&(struct spoon){0, argc});
	return 0;
}
