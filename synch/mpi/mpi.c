/*
 * MPI's blocking calls. Libraries disagree about the types, but every argument is a pointer or an
 * integer, so each wrapper passes on as many words as the longest call has.
 */
#include "lib/runtime/imports.h"
#include "synch/lock.h"

/* clang-format off */
#define POINT_TO_POINT_CALLS(X)                                                                    \
	X(Send) X(Ssend) X(Rsend) X(Recv) X(Mrecv) X(Sendrecv) X(Sendrecv_replace) X(Probe)        \
	X(Mprobe) X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Buffer_detach) X(Win_lock)           \
	X(Win_lock_all) X(Win_unlock) X(Win_unlock_all) X(Win_flush) X(Win_flush_all)              \
	X(Win_start) X(Win_complete) X(Win_wait)

#define COLLECTIVE_CALLS(X)                                                                        \
	X(Barrier) X(Bcast) X(Reduce) X(Allreduce) X(Reduce_scatter) X(Reduce_scatter_block)       \
	X(Scan) X(Exscan) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv)   \
	X(Alltoall) X(Alltoallv) X(Alltoallw) X(Neighbor_allgather) X(Neighbor_allgatherv)         \
	X(Neighbor_alltoall) X(Neighbor_alltoallv) X(Neighbor_alltoallw) X(Comm_dup)               \
	X(Comm_split) X(Comm_split_type) X(Comm_create) X(Cart_create) X(Win_create)               \
	X(Win_allocate) X(Win_free) X(Win_fence) X(Finalize)
/* clang-format on */

#define WORDS                                                                                      \
	long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,    \
		long l

typedef int mpi_function(WORDS);

static int call_waiting(const struct diverted_function *function, enum object_kind kind,
			const char *name, const struct caller *caller, WORDS)
{
	mpi_function *real = LOAD(function->real);
	struct thread *self = thread_self();
	struct wait wait;

	/* One call may be made of others. */
	if (!self || self->in_outer_wait)
		return real(a, b, c, d, e, f, g, h, i, j, k, l);

	uint32_t object_class = class_of_call(self, kind, name, caller, CLASS_STACK_DEPTH);

	count_use(self, object_class, caller->pc);
	wait_begin(&wait, self, NULL, object_class, caller, WAIT_OUTER);

	int result = real(a, b, c, d, e, f, g, h, i, j, k, l);

	wait_end(&wait, false);
	return result;
}

#define MPI_WRAPPER(name, kind, call)                                                              \
	static mpi_function wrap_##name;                                                           \
	DECLARE_DIVERTED(name, wrap_##name);                                                       \
	static int wrap_##name(WORDS)                                                              \
	{                                                                                          \
		return call_waiting(&diverted_##name, kind, "MPI_" #call, CALLER, a, b, c, d, e,   \
				    f, g, h, i, j, k, l);                                          \
	}

/* The Fortran bindings call the PMPI_ names. */
#define POINT_TO_POINT(name)                                                                       \
	MPI_WRAPPER(MPI_##name, KIND_MPI_WAIT, name) MPI_WRAPPER(PMPI_##name, KIND_MPI_WAIT, name)
#define COLLECTIVE(name)                                                                           \
	MPI_WRAPPER(MPI_##name, KIND_MPI_COLLECTIVE, name)                                         \
	MPI_WRAPPER(PMPI_##name, KIND_MPI_COLLECTIVE, name)

POINT_TO_POINT_CALLS(POINT_TO_POINT)
COLLECTIVE_CALLS(COLLECTIVE)
