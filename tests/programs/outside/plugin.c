/* A library whose work() computes for 300 ms of CPU time, in a function that NAME names. */
#include <time.h>

#ifndef NAME
#define NAME compute
#endif

__attribute__((noinline)) static void NAME(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;) {
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("");
	}
}

void work(void)
{
	NAME();
	__asm__ volatile("");
}
