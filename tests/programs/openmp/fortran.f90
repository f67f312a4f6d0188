! Fortran has lock functions of its own.
program fortran
  use omp_lib
  implicit none
  integer(omp_lock_kind), save :: simple
  integer(omp_nest_lock_kind), save :: nest
  integer :: i, first, second, third

  first = 0
  second = 0
  third = 0
  call omp_init_lock(simple)
  call omp_init_nest_lock(nest)
  !$omp parallel do schedule(dynamic)
  do i = 1, 100
    call omp_set_lock(simple)
    first = first + 1
    call omp_unset_lock(simple)
    call omp_set_nest_lock(nest)
    if (omp_test_nest_lock(nest) == 2) second = second + 1
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp critical (tally)
    third = third + 1
    !$omp end critical (tally)
  end do
  !$omp end parallel do
  call omp_destroy_lock(simple)
  call omp_destroy_nest_lock(nest)
  print '(i0)', first + second + third
end program
