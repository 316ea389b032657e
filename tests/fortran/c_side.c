/* What the Fortran programs need from C. */
#include "support/check.h"

#include <mpi.h>

void check_(const int *holds, const char *what, size_t length);
void c_reads_number_(const MPI_Fint *comm, const int *key, MPI_Aint *number);
void c_stores_pointer_(const MPI_Fint *comm, const int *key, MPI_Aint *address);
void c_sees_ignored_(const void *status, int *ignored);

void check_(const int *holds, const char *what, size_t length) {
    if (!*holds)
        fprintf(stderr, "failed: %.*s\n", (int)length, what);
    CHECK(*holds);
}

void c_reads_number_(const MPI_Fint *comm, const int *key, MPI_Aint *number) {
    MPI_Aint *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &found);
    CHECK(found);
    *number = *value;
}

void c_stores_pointer_(const MPI_Fint *comm, const int *key, MPI_Aint *address) {
    static int target;
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &target);
    *address = (MPI_Aint)&target;
}

void c_sees_ignored_(const void *status, int *ignored) {
    *ignored = status == MPI_F_STATUS_IGNORE || status == MPI_F08_STATUS_IGNORE;
}
