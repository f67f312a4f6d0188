/* Threads format their output into one stream. Fixed: a stream each. */
#include "bench/faults/brief_work.h"

static FILE *shared;

NOT_INLINED static void print_row(FILE *stream, uint64_t hash)
{
	fprintf(stream, "%.6f %.6f\n", (double)(hash >> 40) / 7, (double)(hash >> 45) / 3);
	KEEP();
}

static void *export_rows(void *unused)
{
	FILE *own = fopen("/dev/null", "we");

	for (int row = 0; row < 500000; row++)
		print_row(fixed ? own : shared, mix(row, 150));
	fclose(own);
	return unused;
}

static void run(void)
{
	shared = fopen("/dev/null", "we");
	team_run(cpus, export_rows);
}
