/* The inner loop of a nest is the parallel one. Fixed: the outer. */
#include "bench/faults/brief_work.h"

#define ROWS 400000
#define COLUMNS 32

NOT_INLINED static void blur_row(int row)
{
#pragma omp parallel for
	for (int column = 0; column < COLUMNS; column++)
		mix(row + column, 30);
}

NOT_INLINED static void blur_image(void)
{
#pragma omp parallel for
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			mix(row + column, 30);
}

static void run(void)
{
	if (fixed)
		blur_image();
	for (int row = 0; !fixed && row < ROWS; row++)
		blur_row(row);
}
