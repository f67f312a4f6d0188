/* A second unit for shapes.c: one name is reused, and its header has another spelling. */
#include "../symbols/shapes.h"

#include <stdio.h>

static OUT_OF_LINE int twin(int value)
{
	return printf("second %d", value) + 2;
}

OUT_OF_LINE int other(int value)
{
	return twin(value) + shared(value);
}
