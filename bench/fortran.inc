! fortran.f90 includes this once for each binding.

subroutine bounce(n, bytes) bind(c, name='bounce_'//binding)
  integer(c_long), value :: n
  integer(c_size_t), value :: bytes
  integer(c_long) :: i
  integer :: rank, error
  double precision :: data(1) = 0
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 2*n
    if (mod(i, 2_c_long) == rank) then
      call MPI_Send(data, int(bytes/8), MPI_DOUBLE_PRECISION, 1 - rank, 1, MPI_COMM_WORLD, error)
    else
      call MPI_Recv(data, int(bytes/8), MPI_DOUBLE_PRECISION, 1 - rank, 1, MPI_COMM_WORLD, &
                    MPI_STATUS_IGNORE, error)
    end if
  end do
end subroutine

subroutine add_up(n, bytes) bind(c, name='sum_'//binding)
  integer(c_long), value :: n
  integer(c_size_t), value :: bytes
  integer(c_long) :: i
  integer :: error
  double precision :: one(1) = 1, total(1)
  do i = 1, n
    call MPI_Allreduce(one, total, int(bytes/8), MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, &
                       error)
  end do
  if (nint(total(1)) /= 2) error stop 'wrong result in sum'
end subroutine
