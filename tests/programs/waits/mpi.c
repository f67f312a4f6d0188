/* Rank 1 waits for rank 0 twice: for a message, then in a collective. Also a plug-in. */
#include "tests/programs/waits/scenario.h"

#include <mpi.h>

long plugin_run(void);

long plugin_run(void)
{
	long value = 0;
	long other = 0;
	long sum = 0;
	int rank = 0;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	value = rank + 1;
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		culprit(DELAY_S);
	MPI_Sendrecv(&value, 1, MPI_LONG, !rank, 7, &other, 1, MPI_LONG, !rank, 7, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
	if (rank == 0)
		culprit(DELAY_S);
	other *= 10;
	MPI_Allreduce(&other, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	MPI_Finalize();
	return sum;
}

int main(void)
{
	printf("%ld", plugin_run());
	return 0;
}
