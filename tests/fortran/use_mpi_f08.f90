! What mpi_f08 adds: typed handles, large counts and array sections.
module f08_callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
contains
  subroutine append(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(invec, left, [len])
    call c_f_pointer(inoutvec, right, [len])
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    right = 10 * left + right
  end subroutine

  subroutine store_negated(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: memory(:), file(:)
    call c_f_pointer(userbuf, memory, [position + count])
    call c_f_pointer(filebuf, file, [count])
    file = -memory(position + 1:)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine stored_extent(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = extra_state
    ierror = MPI_SUCCESS
  end subroutine
end module

program use_mpi_f08
  use f08_callbacks
  implicit none
  integer :: rank, ranks, i, round
  integer, allocatable :: seed(:)

  call MPI_Init()
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call random_seed(size=i)
  seed = [(rank + round, round=1, i)]
  call random_seed(put=seed)
  do round = 1, 300
    call random_section_matches_pack
  end do
  call sections_in_collectives
  call unusable_sections_are_refused
  call large_counts_and_handles
  call data_representation
  call MPI_Finalize()
contains
  integer function pick(low, high)
    integer, intent(in) :: low, high
    real :: fraction
    call random_number(fraction)
    pick = min(high, low + int(fraction * (high - low + 1)))
  end function

  ! The model is Fortran's own order of a section's elements.
  subroutine random_section_matches_pack
    integer, target, asynchronous :: cube(6, 5, 4), line(120)
    integer, pointer, asynchronous :: part(:, :, :)
    integer :: first(3), last(3), step(3), original(6, 5, 4), count, axis
    integer, allocatable :: model(:)
    type(MPI_Request) :: request
    do axis = 1, 3
      first(axis) = pick(1, size(cube, axis))
      last(axis) = pick(1, size(cube, axis))
      step(axis) = sign(pick(1, 2), last(axis) - first(axis))
    end do
    original = reshape([(i, i=1, 120)], shape(cube))
    cube = original
    part => cube(first(1):last(1):step(1), first(2):last(2):step(2), first(3):last(3):step(3))
    model = pack(part, .true.)
    count = pick(0, size(part))

    line = 0
    call MPI_Isend(part, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Recv(line, 120, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(line(:count) == model(:count)) .and. all(line(count + 1:) == 0), 'isend')

    line = -line
    if (mod(round, 2) == 0) then
      call MPI_Irecv(part, 4 * count, MPI_BYTE, 0, 0, MPI_COMM_SELF, request)
      call MPI_Send(line, 4 * count, MPI_BYTE, 0, 0, MPI_COMM_SELF)
    else
      call MPI_Isend(line, count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
      call MPI_Recv(part, size(part), MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    end if
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    model(:count) = -model(:count)
    call check(all(pack(part, .true.) == model), 'a received section')
    part = abs(part)
    call check(all(cube == original), 'the gaps')
  end subroutine

  subroutine sections_in_collectives
    type :: particle
      double precision :: mass
      integer :: cell
    end type
    type(particle) :: particles(2)
    integer :: table(2, ranks)
    table = -1
    call MPI_Allgather(rank, 1, MPI_INTEGER, table(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
    call check(all(table(2, :) == [(i, i=0, ranks - 1)]) .and. all(table(1, :) == -1), 'a row')
    particles = [particle(0.5, 1), particle(0.5, 2)]
    call MPI_Allreduce(MPI_IN_PLACE, particles%cell, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check(all(particles%cell == [1, 2] * ranks) .and. all(particles%mass == 0.5), 'components')
  end subroutine

  subroutine expect(code, wanted, words)
    integer, intent(in) :: code, wanted
    character(*), intent(in) :: words
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: class, length
    call MPI_Error_class(code, class)
    call MPI_Error_string(code, text, length)
    call check(class == wanted .and. index(text, words) > 0, text(:length))
  end subroutine

  subroutine unusable_sections_are_refused
    integer, asynchronous :: line(8)
    type(MPI_Request) :: request
    integer :: code
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Iallreduce(MPI_IN_PLACE, line(::2), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, request, code)
    call expect(code, MPI_ERR_BUFFER, 'MPI_Iallreduce')
    call MPI_Irecv(line(::2), 5, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, code)
    call expect(code, MPI_ERR_COUNT, 'exceeds')
    call MPI_Irecv(line(::2), 1, MPI_2INTEGER, 0, 0, MPI_COMM_SELF, request, code)
    call expect(code, MPI_ERR_TYPE, 'one element')
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL)
  end subroutine

  subroutine large_counts_and_handles
    integer(MPI_COUNT_KIND) :: bytes
    type(MPI_Datatype) :: huge_type
    type(MPI_Op) :: op
    integer :: digits(2)
    logical :: ignored
    call MPI_Type_contiguous(2_8**33, MPI_INTEGER, huge_type)
    call MPI_Type_size(huge_type, bytes)
    call check(bytes == 2_8**35 .and. huge_type /= MPI_DATATYPE_NULL, 'a large count')
    call MPI_Type_free(huge_type)
    call check(huge_type == MPI_DATATYPE_NULL, 'a freed handle')
    call MPI_Op_create_c(append, .false., op)
    digits = [2, 3]
    call MPI_Reduce_local([4, 5], digits, 2_8, MPI_INTEGER, op)
    call check(all(digits == [42, 53]), 'an operation')
    call c_sees_ignored(MPI_STATUS_IGNORE, ignored)
    call check(ignored, 'MPI_F08_STATUS_IGNORE')
  end subroutine

  subroutine data_representation
    integer, parameter :: mode = MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE
    type(MPI_File) :: file
    integer :: values(2)
    call MPI_Register_datarep('negated', MPI_CONVERSION_FN_NULL, store_negated, stored_extent, 4_8)
    call MPI_File_open(MPI_COMM_WORLD, 'use_mpi_f08.data', mode, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 8_8 * rank, MPI_INTEGER, MPI_INTEGER, 'negated', MPI_INFO_NULL)
    call MPI_File_write_at(file, 0_8, [6, 7], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 0_8, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(values == [-6, -7]), 'a data representation')
  end subroutine
end program
