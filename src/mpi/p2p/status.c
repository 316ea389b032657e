/* Accessors of statuses. Those that take a datatype are in src/mpi/datatype. */
#include "mpi/p2p/status.h"

#define REQUIRE_REAL(status)                                              \
    REQUIRE(NULL, (status) && (status) != MPI_STATUS_IGNORE, MPI_ERR_ARG, \
            "the status is NULL or MPI_STATUS_IGNORE")

#define ACCESSORS(name, field)                                         \
    int PMPI_Status_get_##name(const MPI_Status *status, int *value) { \
        REQUIRE_REAL(status);                                          \
        REQUIRE_POINTER(NULL, value);                                  \
        *value = status->field;                                        \
        return MPI_SUCCESS;                                            \
    }                                                                  \
    int PMPI_Status_set_##name(MPI_Status *status, int value) {        \
        REQUIRE_REAL(status);                                          \
        status->field = value;                                         \
        return MPI_SUCCESS;                                            \
    }

ACCESSORS(source, MPI_SOURCE)
ACCESSORS(tag, MPI_TAG)
ACCESSORS(error, MPI_ERROR)

int PMPI_Test_cancelled(const MPI_Status *status, int *flag) {
    REQUIRE_REAL(status);
    REQUIRE_POINTER(NULL, flag);
    *flag = status_is_cancelled(status);
    return MPI_SUCCESS;
}

int PMPI_Status_set_cancelled(MPI_Status *status, int flag) {
    REQUIRE_REAL(status);
    status_set_private(status, status_size(status), flag);
    return MPI_SUCCESS;
}
