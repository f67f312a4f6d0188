/*
 * The lists follow MPI 5.0. They leave out MPI_Init, which mostly loads and sets up the library,
 * and one rank's own file I/O, which the kernel shows for what it is.
 */
#include "synch/mpi/calls.h"

#include <string.h>

/* A space ends each name. One string needs no relocations, which every process would pay for. */
static const char point_to_point[] =
	"Send Ssend Rsend Recv Mrecv Sendrecv Sendrecv_replace Probe Mprobe "
	"Wait Waitall Waitany Waitsome "
	"Buffer_detach Buffer_flush Comm_detach_buffer Comm_flush_buffer "
	"Session_detach_buffer Session_flush_buffer "
	"Win_lock Win_lock_all Win_unlock Win_unlock_all Win_start Win_complete Win_wait "
	"Win_flush Win_flush_all Win_flush_local Win_flush_local_all ";

/* Each also has a persistent form, whose _init call is collective and may wait. */
static const char exchanges[] =
	"Barrier Bcast Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan "
	"Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw "
	"Neighbor_allgather Neighbor_allgatherv "
	"Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw ";

static const char other_collectives[] =
	"Comm_dup Comm_dup_with_info Comm_split Comm_split_type Comm_create Comm_create_group "
	"Comm_create_from_group Comm_set_info Comm_free "
	"Intercomm_create Intercomm_create_from_groups Intercomm_merge "
	"Cart_create Cart_sub Graph_create Dist_graph_create Dist_graph_create_adjacent "
	"Comm_spawn Comm_spawn_multiple Comm_accept Comm_connect Comm_join Comm_disconnect "
	"Win_create Win_create_dynamic Win_allocate Win_allocate_shared Win_set_info Win_fence "
	"Win_free "
	"File_open File_close File_set_size File_preallocate File_set_info File_set_view "
	"File_set_atomicity File_sync File_seek_shared "
	"File_read_all File_read_all_begin File_read_all_end "
	"File_read_at_all File_read_at_all_begin File_read_at_all_end "
	"File_read_ordered File_read_ordered_begin File_read_ordered_end "
	"File_write_all File_write_all_begin File_write_all_end "
	"File_write_at_all File_write_at_all_begin File_write_at_all_end "
	"File_write_ordered File_write_ordered_begin File_write_ordered_end "
	"Finalize Session_finalize ";

static bool is_listed(const char *list, const char *name, size_t length)
{
	for (; *list; list = strchr(list, ' ') + 1) {
		if (strncmp(list, name, length) == 0 && list[length] == ' ')
			return true;
	}
	return false;
}

static bool drop_suffix(const char *name, size_t *length, const char *suffix)
{
	size_t bytes = strlen(suffix);

	if (*length <= bytes || memcmp(name + *length - bytes, suffix, bytes) != 0)
		return false;
	*length -= bytes;
	return true;
}

/* mpi_send_, mpi_send__, mpi_send_f08ts_large_, mpi_win_allocate_cptr_ and so on. */
static bool drop_fortran_suffixes(const char *name, size_t *length)
{
	/* Without an underscore it may be C: libraries of big numbers use mpi_ too. */
	if (!drop_suffix(name, length, "_"))
		return false;
	drop_suffix(name, length, "_");
	drop_suffix(name, length, "_large");
	drop_suffix(name, length, "_f08ts");
	drop_suffix(name, length, "_f08");
	drop_suffix(name, length, "_cptr");
	return true;
}

bool mpi_call_of_symbol(const char *symbol, struct mpi_call *call)
{
	const size_t prefix = strlen("MPI_");

	/* The profiling interface, by which tools and bindings reach the library. */
	symbol += *symbol == 'P' || *symbol == 'p';

	bool is_fortran = strncmp(symbol, "mpi_", prefix) == 0;

	if (!is_fortran && strncmp(symbol, "MPI_", prefix) != 0)
		return false;

	size_t length = strlen(symbol += prefix);

	if ((is_fortran && !drop_fortran_suffixes(symbol, &length)) ||
	    prefix + length >= sizeof(call->name))
		return false;
	*call = (struct mpi_call){KIND_MPI_COLLECTIVE, "MPI_"};

	char *name = memcpy(call->name + prefix, symbol, length);

	if (is_fortran)
		*name += 'A' - 'a';
	/* The forms that take large counts. */
	drop_suffix(name, &length, "_c");
	if (drop_suffix(name, &length, "_init"))
		return is_listed(exchanges, name, length);
	if (is_listed(exchanges, name, length) || is_listed(other_collectives, name, length))
		return true;
	call->kind = KIND_MPI_WAIT;
	return is_listed(point_to_point, name, length);
}
