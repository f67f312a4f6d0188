! The Fortran bindings reach the library by other names.
program mpi_fortran
  use mpi
  implicit none
  integer :: i, error, one, ranks

  one = 1
  call MPI_Init(error)
  do i = 1, 25
    call MPI_Allreduce(one, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
  write (*, '(i0)', advance='no') ranks
end program
