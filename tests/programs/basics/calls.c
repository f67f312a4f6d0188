/* Known numbers of calls, from two threads, with recursion and a lock. */
#include "basics.h"

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;

REAL_CALL void leaf(void)
{
	NO_TAIL_CALL();
}

static inline void inlined(void)
{
	leaf();
}

REAL_CALL int descend(int depth)
{
	leaf();
	return depth ? descend(depth - 1) + 1 : 0;
}

static void *caller(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		inlined();
		pthread_mutex_lock(&tally_lock);
		descend(4);
		pthread_mutex_unlock(&tally_lock);
	}
	return unused;
}

int main(void)
{
	run_together(2, caller);
	puts("counted");
	return 0;
}
