/* Extensions of MPICH for device streams. A PETSc that was built for MPICH does not load without
 * these names, though it calls them only on a GPU. mpi.h leaves them out, so that no build finds
 * them. */
#include "mpi/face.h"

#ifndef MPI_ABI_VERSION
#define UNSUPPORTED(name)                                                                 \
    __attribute__((section(".text.entry"))) int name(void);                               \
    int name(void) {                                                                      \
        return FAIL(NULL, MPI_ERR_UNSUPPORTED_OPERATION, "Hawser has no device streams"); \
    }

UNSUPPORTED(PMPIX_Irecv_enqueue)
UNSUPPORTED(PMPIX_Isend_enqueue)
UNSUPPORTED(PMPIX_Waitall_enqueue)
#endif
