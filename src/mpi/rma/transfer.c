/* Put and get. */
#include "mpi/rma/access.h"

enum direction { PUT, GET };

HW_INLINE void move(enum direction direction, struct hw_target *target, size_t offset,
                    const struct hw_layout *layout, const struct hw_buffer *here,
                    struct hw_access counting) {
    if (direction == PUT) {
        hw_put_buffer(target, offset, layout, here, counting);
        return;
    }
    fence_before_reading();
    hw_get_buffer(target, offset, layout, here, counting);
}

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
    if (access.target)
        move(direction, access.target, access.offset, access.layout, &here, access.counting);
    access_end(&access, window);
    return MPI_SUCCESS;
}

HW_INLINE void copy_directly(enum direction direction, void *here, char *there, size_t size) {
    if (direction == GET)
        fence_before_reading();
    hw_access_copy(direction == PUT ? there : here, direction == PUT ? here : there, size);
}

/* For the same plain bytes on both sides: the target, or NULL in any doubt. */
HW_INLINE struct hw_target *find_plainly(const void *origin, MPI_Count count, MPI_Datatype datatype,
                                         int rank, MPI_Aint displacement, MPI_Win win,
                                         size_t *offset, size_t *size) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, datatype);
    if (!datatype_is_plain_buffer(type, origin, count))
        return NULL;
    *size = (size_t)count * type->size;
    return access_quickly(FIND_EARLY(KIND_WIN, win), rank, displacement, offset);
}

/* Out of line, so that the mapped case needs few registers. */
static HW_NOINLINE void move_bytes(enum direction direction, struct hw_target *target,
                                   size_t offset, void *origin, size_t size, MPI_Win win) {
    struct hw_access counting = window_access(FIND_EARLY(KIND_WIN, win));
    if (direction == PUT && size == sizeof(uint64_t))
        hw_put_word(target, offset, origin, counting);
    else
        move(direction, target, offset, NULL, &(struct hw_buffer){origin, size, NULL}, counting);
}

/* Returns false if it has done nothing. */
HW_INLINE bool transfer_plainly(enum direction direction, void *origin, MPI_Count count,
                                MPI_Datatype datatype, int rank, MPI_Aint displacement,
                                MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win) {
    if (HW_UNLIKELY(datatype != target_datatype) || HW_UNLIKELY(count != target_count))
        return false;
    size_t offset, size;
    struct hw_target *target =
        find_plainly(origin, count, datatype, rank, displacement, win, &offset, &size);
    if (HW_UNLIKELY(!target))
        return false;
    if (HW_UNLIKELY(size == 0))
        return true;
    if (hw_target_is_direct(target, offset, size))
        copy_directly(direction, origin, target->base + offset, size);
    else if (hw_target_holds(target, offset, size))
        move_bytes(direction, target, offset, origin, size, win);
    else
        return false;
    return true;
}

HW_NOINLINE int PMPI_Put_c(const void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                           MPI_Aint displacement, MPI_Count target_count,
                           MPI_Datatype target_datatype, MPI_Win win) {
    if (transfer_plainly(PUT, (void *)origin, count, datatype, rank, displacement, target_count,
                         target_datatype, win))
        return MPI_SUCCESS;
    return transfer(PUT, origin, count, datatype,
                    &(struct remote){rank, displacement, target_count, target_datatype}, win, NULL);
}

int PMPI_Put(const void *origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
             int target_count, MPI_Datatype target_datatype, MPI_Win win) {
    if (transfer_plainly(PUT, (void *)origin, count, datatype, rank, displacement, target_count,
                         target_datatype, win))
        return MPI_SUCCESS;
    return PMPI_Put_c(origin, count, datatype, rank, displacement, target_count, target_datatype,
                      win);
}

HW_NOINLINE int PMPI_Get_c(void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                           MPI_Aint displacement, MPI_Count target_count,
                           MPI_Datatype target_datatype, MPI_Win win) {
    if (transfer_plainly(GET, origin, count, datatype, rank, displacement, target_count,
                         target_datatype, win))
        return MPI_SUCCESS;
    return transfer(GET, origin, count, datatype,
                    &(struct remote){rank, displacement, target_count, target_datatype}, win, NULL);
}

int PMPI_Get(void *origin, int count, MPI_Datatype datatype, int rank, MPI_Aint displacement,
             int target_count, MPI_Datatype target_datatype, MPI_Win win) {
    if (transfer_plainly(GET, origin, count, datatype, rank, displacement, target_count,
                         target_datatype, win))
        return MPI_SUCCESS;
    return PMPI_Get_c(origin, count, datatype, rank, displacement, target_count, target_datatype,
                      win);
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
