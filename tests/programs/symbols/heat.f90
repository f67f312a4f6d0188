! Never run: the symbol tests read what the compiler makes of it.
module heat
  implicit none
  integer(8) :: locks(3, 4)
contains
  subroutine relax(grid)
    real :: grid(:)
    integer :: i
    !$omp parallel do ! mark: relax
    do i = 1, size(grid)
      grid(i) = sin(grid(i))
    end do
  end subroutine
end module

program plate
  use heat
  real :: grid(100)
  read *, grid
  !$omp parallel ! mark: plate
  print *, locks
  !$omp end parallel
  call relax(grid)
  print *, grid
end program
