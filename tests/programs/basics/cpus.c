/* Keeps one CPU busy, and prints how many it may use. */
#include "basics.h"

#include <sched.h>

int main(void)
{
	cpu_set_t allowed;

	CHECK(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	printf("%d\n", CPU_COUNT(&allowed));

	int first = 0;

	while (!CPU_ISSET(first, &allowed))
		first++;
	CPU_ZERO(&allowed);
	CPU_SET(first, &allowed);
	CHECK(sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
	WORK(500);
	return 0;
}
