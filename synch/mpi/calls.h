/* Which of MPI's functions wait for other ranks, under each of the names that they go by. */
#ifndef QPROF_SYNCH_MPI_CALLS_H
#define QPROF_SYNCH_MPI_CALLS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

struct mpi_call {
	enum object_kind kind;
	char name[44]; /* as C spells it */
};

/* False if `symbol` is not MPI's, or does not wait. */
bool mpi_call_of_symbol(const char *symbol, struct mpi_call *call);

#pragma GCC visibility pop
#endif
