/* Calls whose arguments fill the registers, while counting them adds rows and tables. */
#include "basics.h"

#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__clang__)
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif
#define TEN(step) step step step step step step step step step step

typedef double wide __attribute__((vector_size(32)));

static CALLED double mixed(long a, long b, long c, long d, long e, long f, double g, double h,
			   double i, double j, double k, double l, double m, double n)
{
	return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f) + 7 * g + 8 * h + 9 * i +
	       10 * j + 11 * k + 12 * l + 13 * m + 14 * n;
}

static CALLED double variadic(int count, ...)
{
	va_list arguments;
	double sum = 0;

	va_start(arguments, count);
	while (count-- > 0)
		sum += va_arg(arguments, double);
	va_end(arguments);
	return sum;
}

#if defined(__x86_64__)
#define WIDE __attribute__((target("avx")))
#define HAS_WIDE __builtin_cpu_supports("avx")
#define CLONED __attribute__((target_clones("avx", "default")))
#else
#define WIDE
#define HAS_WIDE 1
#define CLONED CALLED
#endif

static CALLED WIDE double lanes(wide vector)
{
	return vector[0] + vector[1] + vector[2] + vector[3];
}

/* NOLINTNEXTLINE(readability-function-size): each call has a row of its own. */
static CALLED WIDE double call_lanes(void)
{
	double sum = 0;

	TEN(TEN(TEN(sum += lanes((wide){1, 2, 3, 4});)))
	return sum;
}

/* The loader calls its resolver, which is counted like any function, before all else is ready. */
static CLONED int chosen(int number)
{
	return number + 1;
}

static CALLED int host(int start)
{
#if defined(__clang__)
	return start + 10;
#else
	CALLED void nested(void)
	{
		start++;
	}

	TEN(nested();)
	return start;
#endif
}

/* NOLINTNEXTLINE(readability-function-size): each call has a row of its own. */
static void *call_all(void *unused)
{
	double sum = 0;

	for (int round = 0; round < 2; round++) {
		TEN(TEN(TEN(sum += mixed(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);)))
		sum += variadic(2, 1.0, 2.0) + host(round) + chosen(round);
		sum += HAS_WIDE ? call_lanes() : 10000;
	}
	if (sum != 2000 * 1015 + 6 + 21 + 3 + 20000)
		abort();
	return unused;
}

static CALLED void step(void)
{
	NO_TAIL_CALL();
}

/* Among a hundred rows some are out of place, and hot enough to make the table grow. */
/* NOLINTNEXTLINE(readability-function-size): each call has a row of its own. */
static CALLED void *call_often(void *unused)
{
	for (int round = 0; round < 70000; round++) {
		TEN(TEN(step();))
	}
	return unused;
}

int main(void)
{
	int status;

	call_often(NULL);
	run_together(2, call_all);
	if (fork() == 0)
		return call_all(NULL) != NULL;
	wait(&status);
	puts("counted");
	return status != 0;
}
