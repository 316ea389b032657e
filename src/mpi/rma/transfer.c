/* Put and get. */
#include "mpi/rma/access.h"

enum direction { PUT, GET };

static HW_NOINLINE int transfer(enum direction direction, const void *origin, MPI_Count count,
                                MPI_Datatype datatype, const struct remote *remote, MPI_Win win,
                                MPI_Request *request) {
    struct window *window = NEED_WINDOW(win);
    struct hw_buffer here = NEED_BUFFER(window, origin, count, datatype);
    struct datatype *type;
    TRY(datatype_check(window, remote->count, remote->datatype, &type));
    /* As for a message, the receiving side may be the longer. */
    size_t there = (size_t)remote->count * type->size;
    size_t sent = direction == PUT ? here.size : there;
    size_t room = direction == PUT ? there : here.size;
    REQUIRE(window, sent <= room || remote->rank == MPI_PROC_NULL, MPI_ERR_TRUNCATE,
            "the origin's buffer has %zu bytes, and the target's has %zu", here.size, there);
    here.size = sent;

    struct access access;
    TRY(access_begin(&access, window, remote, type, sent, request));
    if (!access.target)
        return MPI_SUCCESS;
    if (direction == PUT)
        hw_put_buffer(access.target, access.offset, access.layout, &here, access.counting);
    else
        hw_get_buffer(access.target, access.offset, access.layout, &here, access.counting);
    access_end(&access, window);
    return MPI_SUCCESS;
}

/* Tries the same plain bytes on both sides, to a mapped target, first. */
HW_INLINE int transfer_quickly(enum direction direction, void *origin, MPI_Count count,
                               MPI_Datatype datatype, int rank, MPI_Aint displacement,
                               MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) {
    const struct datatype *type = FIND(KIND_DATATYPE, datatype);
    char *address;
    if (HW_LIKELY(datatype == target_datatype && count == target_count &&
                  datatype_is_plain_buffer(type, origin, count) && count)) {
        size_t size = (size_t)count * type->size;
        if (HW_LIKELY(access_direct(FIND(KIND_WIN, win), rank, displacement, size, &address))) {
            hw_access_copy(direction == PUT ? address : origin, direction == PUT ? origin : address,
                           size);
            return MPI_SUCCESS;
        }
    }
    return transfer(direction, origin, count, datatype,
                    &(struct remote){rank, displacement, target_count, target_datatype}, win, NULL);
}

int PMPI_Put(const void *origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
             int target_count, MPI_Datatype target_datatype, MPI_Win win) {
    return transfer_quickly(PUT, (void *)origin, count, datatype, rank, displacement, target_count,
                            target_datatype, win);
}

int PMPI_Put_c(const void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
               MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
               MPI_Win win) {
    return transfer_quickly(PUT, (void *)origin, count, datatype, rank, displacement, target_count,
                            target_datatype, win);
}

int PMPI_Get(void *origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
             int target_count, MPI_Datatype target_datatype, MPI_Win win) {
    return transfer_quickly(GET, origin, count, datatype, rank, displacement, target_count,
                            target_datatype, win);
}

int PMPI_Get_c(void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
               MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
               MPI_Win win) {
    return transfer_quickly(GET, origin, count, datatype, rank, displacement, target_count,
                            target_datatype, win);
}

int PMPI_Rput_c(const void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
                MPI_Win win, MPI_Request *request) {
    REQUIRE_POINTER(FIND(KIND_WIN, win), request);
    return transfer(PUT, origin, count, datatype,
                    &(struct remote){rank, displacement, target_count, target_datatype}, win,
                    request);
}

int PMPI_Rget_c(void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
                MPI_Win win, MPI_Request *request) {
    REQUIRE_POINTER(FIND(KIND_WIN, win), request);
    return transfer(GET, origin, count, datatype,
                    &(struct remote){rank, displacement, target_count, target_datatype}, win,
                    request);
}
