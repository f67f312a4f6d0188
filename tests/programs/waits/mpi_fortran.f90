! Each Fortran binding has names of its own. MPI_Sendrecv has the most arguments of all.
program mpi_fortran
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
  integer :: i, error, one, ranks, rank, other

  one = 1
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 25
    call MPI_Allreduce(one, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  error = -1
  call MPI_Sendrecv(ranks, 1, MPI_INTEGER, 1 - rank, 7, other, 1, MPI_INTEGER, 1 - rank, 7, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  write (*, '(i0)', advance='no') other + error
  call MPI_Finalize(error)
end program
