/* The private part of a status: the size of the message in bytes, and whether it was cancelled.
 * The bits lie where MPICH's ABI has them. */
#pragma once

#include "mpi/face.h"

HW_INLINE size_t status_size(const MPI_Status *status) {
    size_t high = (uint32_t)status->MPI_internal[1] >> 1;
    return high << 32 | (uint32_t)status->MPI_internal[0];
}

HW_INLINE bool status_is_cancelled(const MPI_Status *status) {
    return status->MPI_internal[1] & 1;
}

HW_INLINE void status_set_private(MPI_Status *status, size_t size, bool is_cancelled) {
    status->MPI_internal[0] = (int)(uint32_t)size;
    status->MPI_internal[1] = (int)(uint32_t)(size >> 32 << 1 | is_cancelled);
}

HW_INLINE void status_set_size(MPI_Status *status, size_t size) {
    status_set_private(status, size, status_is_cancelled(status));
}

/* Accepts MPI_STATUS_IGNORE. MPI_ERROR stays as it is, as the standard asks. */
HW_INLINE void status_fill(MPI_Status *status, int source, int tag, size_t size) {
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    status_set_private(status, size, false);
}

/* For an operation that has no source or tag. */
HW_INLINE void status_fill_size(MPI_Status *status, size_t size) {
    status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, size);
}

/* A status that the call may write. In the standard ABI, NULL means MPI_STATUS_IGNORE. */
HW_INLINE bool status_is_allowed(const MPI_Status *status) {
    return status || !MPI_STATUS_IGNORE;
}

#define REQUIRE_STATUS(on, status)                                                           \
    REQUIRE(on, status_is_allowed(status), MPI_ERR_ARG, "%s is NULL; use MPI_STATUS_IGNORE", \
            #status)
