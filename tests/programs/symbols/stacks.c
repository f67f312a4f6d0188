/* Frames of several shapes for the unwinder's tests. Each exported function calls `next`. */
#include <alloca.h>
#include <stdlib.h>

#define OUT_OF_LINE __attribute__((noinline))

typedef void callback(void);

static void keep(void *memory)
{
	__asm__ volatile("" : : "r"(memory) : "memory");
}

static OUT_OF_LINE void large(callback *next)
{
	char buffer[5000];

	keep(buffer);
	next();
}

void plain(callback *next)
{
	large(next);
}

static int compare(const void *left, const void *right)
{
	(*(callback *const *)left)();
	return left < right;
}

void sorting(callback *next)
{
	callback *items[] = {next, next};

	qsort(items, 2, sizeof(*items), compare);
}

static volatile size_t variable_bytes = 200;

void variable(callback *next)
{
	keep(alloca(variable_bytes));
	next();
}

/* gcc finds the caller of such a frame through a saved pointer: a DWARF expression. */
void realigned(callback *next)
{
	_Alignas(64) char aligned[64];

	keep(aligned);
	keep(alloca(variable_bytes));
	next();
}

void many_arguments(callback *next)
{
	((void (*)(int, int, int, int, int, int, int, int, int))next)(1, 2, 3, 4, 5, 6, 7, 8, 9);
}
