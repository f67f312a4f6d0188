/* Each caller runs once, so its path may be both new and gone when its capture is read. */
#include "tests/programs/clocks.h"

#define LEAF_SECONDS 0.004

static volatile int last_leaf;

UNSEEN void work_as(int leaf)
{
	double end_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) + LEAF_SECONDS;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end_s) {
		for (int i = 0; i < 100000; i++)
			last_leaf = leaf;
	}
}

__attribute__((noinline)) static void relay(void (*volatile leaf)(void))
{
	leaf();
	last_leaf = 0;
}

#define PAIR(n)                                                                                    \
	__attribute__((noinline, no_instrument_function)) static void leaf_##n(void)               \
	{                                                                                          \
		work_as(n);                                                                        \
	}                                                                                          \
	__attribute__((noinline)) static void caller_##n(void)                                     \
	{                                                                                          \
		relay(leaf_##n);                                                                   \
	}
#define CALL(n) caller_##n();

#define FOUR(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define SIXTEEN(each, n) FOUR(each, n##0) FOUR(each, n##1) FOUR(each, n##2) FOUR(each, n##3)
#define ALL(each) SIXTEEN(each, 1) SIXTEEN(each, 2) SIXTEEN(each, 3) SIXTEEN(each, 4)

ALL(PAIR)

int main(void)
{
	ALL(CALL)
	return 0;
}
