/* Stacks that change every few nanoseconds. A torn copy would join one side to the other's leaf. */
#include "bench/support.h"

NOT_INLINED static void left_leaf(void)
{
	for (volatile int i = 0; i < 4; i++)
		KEEP();
}

NOT_INLINED static void right_leaf(void)
{
	for (volatile int i = 0; i < 5; i++)
		KEEP();
}

NOT_INLINED static void relay(void (*volatile leaf)(void))
{
	leaf();
	KEEP();
}

NOT_INLINED static void left(void)
{
	relay(left_leaf);
	KEEP();
}

NOT_INLINED static void right(void)
{
	relay(right_leaf);
	KEEP();
}

static void *alternate(void *unused)
{
	for (long i = 0; i < 30000000; i++) {
		left();
		right();
	}
	return unused;
}

int main(void)
{
	/* A free core lets the sampler read a stack while it changes. */
	team_run(cpu_count() - 1, alternate);
	return 0;
}
