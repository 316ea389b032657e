#include "mpi/rma/access.h"

#include "mpi/p2p/request.h"

static int check_epoch(struct window *window, int rank, bool makes_request) {
    enum epoch epoch = epoch_of(window);
    REQUIRE(window, !makes_request || epoch_is_passive(epoch), MPI_ERR_RMA_SYNC,
            "a call with a request needs a lock, but %s", epoch_text(epoch));
    if (epoch == EPOCH_FENCED) {
        epoch_set(window, EPOCH_FENCE);
        return MPI_SUCCESS;
    }
    REQUIRE(window, member_is_open(window, &window->members[rank]), MPI_ERR_RMA_SYNC,
            "rank %d may not be accessed now: %s%s", rank, epoch_text(epoch),
            epoch == EPOCH_NONE ? "" : ", but only to other ranks");
    return MPI_SUCCESS;
}

static int locate_static(struct access *access, struct window *window, const struct remote *remote,
                         const struct hw_buffer *there) {
    struct member *member = &window->members[remote->rank];
    struct hw_span span = hw_buffer_span(there);
    MPI_Aint start = (MPI_Aint)there->base;
    __int128 origin = (__int128)remote->displacement * member->unit + start;
    REQUIRE(window, origin + span.low >= 0 && origin + span.high <= member->data.card.size,
            MPI_ERR_RMA_RANGE,
            "bytes %ld to %ld from displacement %ld, in units of %ld, lie outside the %lu bytes of "
            "rank %d's window",
            start + span.low, start + span.high - 1, remote->displacement, member->unit,
            member->data.card.size, remote->rank);
    access->target = &member->data;
    access->offset = (size_t)origin;
    return MPI_SUCCESS;
}

static int locate_dynamic(struct access *access, struct window *window, const struct remote *remote,
                          struct hw_buffer there) {
    access->offset = (uintptr_t)there.base + (size_t)remote->displacement;
    there.base = (char *)access->offset;
    TRY(dynamic_resolve(window, remote->rank, &there, &access->piece, &access->is_scattered));
    access->target = &window->members[remote->rank].data;
    if (!access->is_scattered && hw_target_is_direct(&access->piece, 0, 0)) {
        access->target = &access->piece;
        access->offset -= access->piece.card.address;
    }
    return MPI_SUCCESS;
}

static void count_in_request(struct access *access, struct window *window, MPI_Request *handle) {
    static const struct request_class class = {.cancel = request_cancel_too_late};
    if (!access->target || hw_target_map(access->target)) {
        *handle = REQUEST_DONE;
        poll_now_and_then(window);
        return;
    }
    atomic_store_explicit(&window->has_made_requests, true, memory_order_relaxed);
    access->counting.local = &request_create(&class, window->comm, handle)->done;
}

static int locate(struct access *access, struct window *window, const struct remote *remote,
                  const struct datatype *type, size_t size) {
    if (size == 0)
        return MPI_SUCCESS;
    struct hw_buffer there = datatype_items(type, NULL, 0, (size_t)remote->count);
    there.size = size;
    access->layout = there.layout;
    return window->flavor == MPI_WIN_FLAVOR_DYNAMIC ? locate_dynamic(access, window, remote, there)
                                                    : locate_static(access, window, remote, &there);
}

int access_begin(struct access *access, struct window *window, const struct remote *remote,
                 const struct datatype *type, size_t size, MPI_Request *request) {
    access->target = NULL;
    access->is_scattered = false;
    access->counting = window_access(window);
    int target_rank = remote->rank;
    if (target_rank != MPI_PROC_NULL) {
        REQUIRE_BELOW(window, target_rank, window->size, MPI_ERR_RANK);
        TRY(check_epoch(window, target_rank, request));
        TRY(locate(access, window, remote, type, size));
    }
    if (request)
        count_in_request(access, window, request);
    return MPI_SUCCESS;
}
