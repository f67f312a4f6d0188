#ifndef QPROF_TESTS_SHAPES_H
#define QPROF_TESTS_SHAPES_H

#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))

static inline __attribute__((always_inline)) int shared(int value)
{
	return (int)sleep(value) * 3;
}

int other(int value);

#endif
