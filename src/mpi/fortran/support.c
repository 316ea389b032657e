/* The two routines that only Fortran has. */
#include "wrappers.h"

/* The call itself is what keeps the compiler from holding the buffer in registers. */
void pmpi_f_sync_reg_(void *buf) {
    (void)buf;
}

/* MPI_SIZEOF. */
void sizeof_element(const struct array *array, int *size, int *ierror);
void sizeof_element(const struct array *array, int *size, int *ierror) {
    *size = (int)array->element_bytes;
    finish(ierror, MPI_SUCCESS);
}

/* MPICH's module `mpi` has a procedure for each type instead. */
#define SIZEOF(bytes)                                                   \
    void sizeof_##bytes(const void *variable, int *size, int *ierror);  \
    void sizeof_##bytes(const void *variable, int *size, int *ierror) { \
        (void)variable;                                                 \
        *size = bytes;                                                  \
        finish(ierror, MPI_SUCCESS);                                    \
    }

SIZEOF(1)
SIZEOF(2)
SIZEOF(4)
SIZEOF(8)
SIZEOF(16)
