! The workloads of fortran.c, through each of MPI's two modules.

module through_mpi
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  character(*), parameter :: binding = 'mpi'
contains
  include 'fortran.inc'
end module

module through_f08
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  character(*), parameter :: binding = 'f08'
contains
  include 'fortran.inc'
end module
