/* What flang makes of two regions with an `if` clause. */
#include <stdio.h>

typedef void body_function(int *thread, int *member, int *total);

void fork_if(void *source, int count, body_function *body, int condition,
	     int *total) __asm__("__kmpc_fork_call_if");

static void first(int *thread, int *member, int *total)
{
	(void)thread, (void)member;
	__atomic_fetch_add(total, 1, __ATOMIC_RELAXED);
}

static void second(int *thread, int *member, int *total)
{
	(void)thread, (void)member;
	__atomic_fetch_add(total, 10, __ATOMIC_RELAXED);
}

int main(void)
{
	static struct {
		int reserved[4];
		const char *place;
	} source = {{0, 2}, ";unknown;unknown;0;0;;"};
	int total = 0;

	fork_if(&source, 1, first, 1, &total);
	fork_if(&source, 1, second, 1, &total);
	fork_if(&source, 1, second, 0, &total);
	printf("%d\n", total);
	return 0;
}
