/* Usage: solver SWEEPS. Jacobi sweeps over a grid in OpenMP, with calls for every cell. */
#include "bench/support.h"

#define SIDE 256

static double grids[2][SIDE][SIDE];

static double conductivity(double temperature)
{
	return 1 / (1 + 0.01 * temperature * temperature);
}

static double flux(double from, double to)
{
	return conductivity((from + to) / 2) * (from - to);
}

static double next_temperature(double (*grid)[SIDE], int row, int column)
{
	double here = grid[row][column];

	return here + 0.2 * (flux(grid[row - 1][column], here) + flux(grid[row + 1][column], here) +
			     flux(grid[row][column - 1], here) + flux(grid[row][column + 1], here));
}

static void sweep(double (*from)[SIDE], double (*to)[SIDE])
{
#pragma omp parallel for
	for (int row = 1; row < SIDE - 1; row++)
		for (int column = 1; column < SIDE - 1; column++)
			to[row][column] = next_temperature(from, row, column);
}

int main(int argc, char **argv)
{
	long sweeps = number_argument(argc, argv, 1);
	uint64_t random = 1;

	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			grids[0][row][column] = next_random(&random) % 100;

	double start_s = now_s();

	for (long i = 0; i < sweeps; i++)
		sweep(grids[i % 2], grids[(i + 1) % 2]);
	report("centre", grids[sweeps % 2][SIDE / 2][SIDE / 2]);
	return report_elapsed(start_s);
}
