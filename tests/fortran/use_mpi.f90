! Each kind of argument that differs between Fortran and C, through `use mpi`.
module callbacks
  use mpi
  implicit none
  integer :: handled = MPI_SUCCESS
  integer(MPI_ADDRESS_KIND) :: released = 0
contains
  subroutine append(left, right, length, datatype)
    integer :: length, left(length), right(length), datatype
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    right = 10 * left + right
  end subroutine

  subroutine note_error(object, code)
    integer :: object, code, e
    call MPI_Error_class(code, handled, e)
  end subroutine

  subroutine note_deletion(comm, key, value, state, e)
    integer :: comm, key, e
    integer(MPI_ADDRESS_KIND) :: value, state
    released = value + state
    e = MPI_SUCCESS
  end subroutine

  subroutine query(state, status, e)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), e
    status(MPI_TAG) = int(state)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, e)
  end subroutine

  subroutine release(state, e)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: e
    state = state + 1
    e = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, e)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: e
    e = merge(MPI_ERR_OTHER, MPI_SUCCESS, complete)
  end subroutine
end module

program use_mpi
  use callbacks
  implicit none
  integer :: e, rank, ranks

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call requests_count_from_one
  call strings_are_padded
  call attributes_cross_languages
  call callbacks_take_addresses
  call constants_are_recognised
  call windows_give_numbers
  call files_have_integer_handles
  call MPI_Finalize(e)
contains
  subroutine requests_count_from_one
    integer :: requests(3), status(MPI_STATUS_SIZE), indices(3), which
    integer, asynchronous :: got
    requests = MPI_REQUEST_NULL
    call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, requests(2), e)
    call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 9, MPI_COMM_WORLD, e)
    call MPI_Waitany(3, requests, which, status, e)
    call check(which == 2 .and. status(MPI_SOURCE) == got .and. status(MPI_TAG) == 9, 'waitany')
    call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, e)
    call check(which == MPI_UNDEFINED, 'no active request')
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(3), e)
    call MPI_Waitsome(3, requests, which, indices, MPI_STATUSES_IGNORE, e)
    call check(which == 1 .and. indices(1) == 3, 'waitsome')
    call check(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'ignored statuses')
  end subroutine

  subroutine strings_are_padded
    character(20) :: text
    integer :: info, length
    logical :: found
    call MPI_Info_create(info, e)
    call MPI_Info_set(info, '  key ', ' two words  ', e)
    text = repeat('x', 20)
    length = 0
    call MPI_Info_get_string(info, 'key', length, text, found, e)
    call check(found .and. length == 9 .and. text == repeat('x', 20), 'only the length')
    call MPI_Info_get_string(info, 'key', length, text, found, e)
    call check(text == 'two words', 'a value')
    call MPI_Info_get(info, 'key', 3, text, found, e)
    call MPI_Info_get(info, 'other', 20, text, found, e)
    call check(.not. found .and. text == 'two', 'a cut value')
    call MPI_Info_free(info, e)
    call MPI_Comm_set_name(MPI_COMM_SELF, ' me  ', e)
    call MPI_Comm_get_name(MPI_COMM_SELF, text, length, e)
    call check(text == ' me' .and. length == 3, 'a name')
    call MPI_Get_library_version(text(1:4), length, e)
    call check(text == 'Haws', 'a short variable')
  end subroutine

  subroutine attributes_cross_languages
    integer(MPI_ADDRESS_KIND), parameter :: large = -2_8**40, state = 3
    integer(MPI_ADDRESS_KIND) :: value, address
    integer :: key, copy
    logical :: found
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, key, state, e)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, large, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call c_reads_number(copy, key, value)
    call check(value == large, 'C sees a pointer to the number')
    call c_stores_pointer(copy, key, address)
    call check(released == large + state, 'the delete callback')
    call MPI_Comm_get_attr(copy, key, value, found, e)
    call check(found .and. value == address, 'Fortran sees the address')
    call MPI_Comm_free(copy, e)
  end subroutine

  subroutine callbacks_take_addresses
    integer :: op, digits, handler, request, status(MPI_STATUS_SIZE), count
    integer(MPI_ADDRESS_KIND), volatile :: state = 77
    call MPI_Op_create(append, .false., op, e)
    digits = 2
    call MPI_Reduce_local(4, digits, 1, MPI_INTEGER, op, e)
    call check(digits == 42, 'an operation')
    call MPI_Op_free(op, e)
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, e)
    call check(e /= MPI_SUCCESS .and. handled == MPI_ERR_RANK, 'an error handler')
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, e)
    call MPI_Grequest_start(query, release, cancel, state, request, e)
    call MPI_Cancel(request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Wait(request, status, e)
    call MPI_Get_count(status, MPI_INTEGER, count, e)
    call check(status(MPI_TAG) == 77 .and. count == 3 .and. state == 78, 'a generalized request')
  end subroutine

  subroutine constants_are_recognised
    integer, volatile :: value
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer :: absolute, graph, in, out, bytes
    logical :: weighted, ignored
    value = rank + 5
    call MPI_Get_address(value, address(1), e)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, e)
    call MPI_Type_commit(absolute, e)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, e)
    call check(value == 5, 'MPI_BOTTOM')
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, e)
    call MPI_Dist_graph_neighbors_count(graph, in, out, weighted, e)
    call check(.not. weighted, 'MPI_UNWEIGHTED')
    call c_sees_ignored(MPI_STATUS_IGNORE, ignored)
    call check(ignored, 'MPI_F_STATUS_IGNORE')
    call MPI_Sizeof(address, bytes, e)
    call check(bytes == 8 .and. MPI_Aint_diff(address(1), address(1) - 3) == 3, 'sizes')
  end subroutine

  subroutine windows_give_numbers
    use, intrinsic :: iso_c_binding, only: c_ptr
    type(c_ptr) :: memory
    integer(MPI_ADDRESS_KIND) :: base, bytes, unit
    integer :: window
    logical :: found
    call MPI_Win_allocate(64_8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, memory, window, e)
    call MPI_Win_get_attr(window, MPI_WIN_BASE, base, found, e)
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, bytes, found, e)
    call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, unit, found, e)
    call check(base == transfer(memory, base) .and. bytes == 64 .and. unit == 4, 'a window')
    call MPI_Win_free(window, e)
  end subroutine

  subroutine files_have_integer_handles
    integer, parameter :: mode = MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE
    integer :: file, value
    call MPI_File_open(MPI_COMM_WORLD, 'use_mpi.data  ', mode, MPI_INFO_NULL, file, e)
    call MPI_File_write_at(file, 4_8 * rank, rank + 8, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_File_read_at(file, 4_8 * rank, value, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_File_close(file, e)
    call check(e == MPI_SUCCESS .and. value == rank + 8 .and. file == MPI_FILE_NULL, 'a file')
  end subroutine
end program
