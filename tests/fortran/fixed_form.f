! mpif.h in fixed form, with the calls of MPI-1.
      program fixed_form
      implicit none
      include 'mpif.h'
      integer e, rank, ranks, total, key, copy, value, pair, extent
      integer lengths(2), places(2), types(2), buffer(100), size
      logical found
      double precision mean
      external negate

      call MPI_INIT(e)
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, e)
      call MPI_COMM_SIZE(MPI_COMM_WORLD, ranks, e)
      total = rank + 1
      call MPI_ALLREDUCE(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, e)
      call check(total .eq. ranks * (ranks + 1) / 2, 'in place')
      mean = rank + 0.5d0
      call MPI_BCAST(mean, 1, MPI_DOUBLE_PRECISION, 1, MPI_COMM_WORLD,e)
      call check(mean .eq. 1.5d0, 'broadcast')
      call check(MPI_WTICK() .gt. 0 .and. MPI_WTICK() .lt. 1, 'tick')

      call MPI_ATTR_GET(MPI_COMM_WORLD, MPI_TAG_UB, value, found, e)
      call check(found .and. value .eq. huge(0), 'a predefined key')
      call MPI_KEYVAL_CREATE(negate, MPI_NULL_DELETE_FN, key, 5, e)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, 37, e)
      call MPI_COMM_DUP(MPI_COMM_WORLD, copy, e)
      call MPI_ATTR_GET(copy, key, value, found, e)
      call check(found .and. value .eq. -42, 'a copied attribute')
      call MPI_COMM_FREE(copy, e)

      lengths = 1
      places = (/ 0, 12 /)
      types = MPI_INTEGER
      call MPI_TYPE_STRUCT(2, lengths, places, types, pair, e)
      call MPI_TYPE_EXTENT(pair, extent, e)
      call check(extent .eq. 16, 'narrow displacements')
      call MPI_TYPE_FREE(pair, e)
      call MPI_TYPE_HVECTOR(2, 1, -8, MPI_INTEGER, pair, e)
      call MPI_TYPE_LB(pair, extent, e)
      call check(extent .eq. -8, 'a narrow stride')
      call MPI_TYPE_FREE(pair, e)

      call MPI_BUFFER_ATTACH(buffer, 400, e)
      lengths = 7
      call MPI_BUFFER_DETACH(lengths, size, e)
      call check(size .eq. 400 .and. all(lengths .eq. 7), 'detach')
      call MPI_FINALIZE(e)
      end

      subroutine negate(comm, key, state, old, new, wanted, e)
      implicit none
      integer comm, key, state, old, new, e
      logical wanted
      new = -old - state
      wanted = .true.
      e = 0
      end
