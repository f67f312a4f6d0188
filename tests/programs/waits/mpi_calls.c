/* Rank 1 waits for rank 0 in calls that make things, and in MPI 4's forms. */
#include "tests/programs/waits/scenario.h"

#include <mpi.h>

static void delay_rank_0(void)
{
	int rank = 0;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0)
		culprit(DELAY_S);
}

int main(void)
{
	int one = 1;
	int ranks = 0;
	void *memory = NULL;
	MPI_Win window;
	MPI_Group group;
	MPI_Comm copy;

	MPI_Init(NULL, NULL);
	delay_rank_0();
	MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
	MPI_Win_free(&window);
	MPI_Comm_group(MPI_COMM_WORLD, &group);
	delay_rank_0();
	MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &copy);
	delay_rank_0();
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, &one, &one, 0, &one, &one, MPI_INFO_NULL,
				       0, &copy);
	delay_rank_0();
#if MPI_VERSION >= 4
	MPI_Allreduce_c(&one, &ranks, 1, MPI_INT, MPI_SUM, copy);
#else
	MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, copy);
#endif
	MPI_Finalize();
	printf("%d", ranks);
	return 0;
}
