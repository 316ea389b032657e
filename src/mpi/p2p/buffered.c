/* Buffered sends.
 *
 * An attached buffer sets how many bytes may be under way. Copies fill it from its start, and come
 * from the allocator once they reach its end, so it never fragments. A message that can leave at
 * once is not copied at all. */
#include "base/clock.h"
#include "mpi/p2p/transfer.h"

struct copy {
    struct hw_list node;
    uint64_t serial;
    struct hw_lane *lane;
    size_t size;
    bool is_in_buffer;
    struct hw_send send;
    char bytes[]; /* unless it is in the buffer */
};

struct send_buffer {
    struct annex annex;
    atomic_long references; /* one while attached, and one for each flush request */
    void *address;          /* or MPI_BUFFER_AUTOMATIC */
    size_t capacity;

    struct hw_lock lock;
    struct hw_list copies; /* oldest first */
    size_t used, count, sweep_at;
    size_t filled, copies_inside; /* it is filled anew when the last of those has left */
    uint64_t next_serial;
};

static struct annex *process_buffer;

static struct send_buffer *buffer_of(struct annex *annex) {
    return annex ? HW_CONTAINER_OF(annex, struct send_buffer, annex) : NULL;
}

static struct copy *copy_of(struct hw_list *node) {
    return HW_CONTAINER_OF(node, struct copy, node);
}

/* Frees the copies that have left: all of them, or only those before the first that has not. The
 * caller holds the lock. */
static void sweep(struct send_buffer *buffer, bool thoroughly) {
    HW_LIST_EACH (node, &buffer->copies) {
        struct copy *copy = copy_of(node);
        if (hw_completion_is_done(&copy->send.done)) {
            hw_list_remove(node);
            buffer->used -= copy->size;
            buffer->count--;
            if (copy->is_in_buffer && --buffer->copies_inside == 0)
                buffer->filled = 0;
            free(copy);
        } else if (!thoroughly) {
            return;
        }
    }
    buffer->sweep_at = 2 * buffer->count;
}

/* Books room for a message, or says how much there is. */
static bool book(struct send_buffer *buffer, size_t size, size_t *room) {
    hw_guard(&buffer->lock);
    sweep(buffer, buffer->count > buffer->sweep_at || size > buffer->capacity - buffer->used);
    *room = buffer->capacity - buffer->used;
    if (size <= *room)
        buffer->used += size;
    hw_unguard(&buffer->lock);
    return size <= *room;
}

/* Stands for the messages that a buffer held at one moment. */
struct mark {
    struct send_buffer *buffer;
    uint64_t end; /* their serials lie below this */
};

static struct mark mark_now(struct send_buffer *buffer) {
    hw_guard(&buffer->lock);
    struct mark mark = {buffer, buffer->next_serial};
    hw_unguard(&buffer->lock);
    return mark;
}

/* The lane of one of them that has not left, or NULL. */
static struct hw_lane *lane_behind(const struct mark *mark) {
    struct send_buffer *buffer = mark->buffer;
    hw_guard(&buffer->lock);
    sweep(buffer, false);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed copy has been taken off the list */
    struct copy *oldest = buffer->count ? copy_of(buffer->copies.next) : NULL;
    struct hw_lane *lane = oldest && oldest->serial < mark->end ? oldest->lane : NULL;
    hw_unguard(&buffer->lock);
    return lane;
}

/* The program may know that earlier messages have been received before their receipts have been
 * read, which may come on any lane. So a full buffer is an error only once it has stayed full. */
static HW_COLD bool book_patiently(struct send_buffer *buffer, size_t size, size_t *room) {
    enum { PATIENCE = 100 * HW_MILLISECOND };
    if (size > buffer->capacity)
        return false;
    struct mark mark = mark_now(buffer);
    struct hw_lane *lane = lane_behind(&mark);
    struct hw_waiter waiter = hw_waiter_unannounced(lane ? lane : hw_lane(0));
    uint64_t start = hw_now();
    for (bool is_late = false; !book(buffer, size, room); hw_wait_step(&waiter)) {
        if (is_late)
            return false;
        is_late = hw_now() - start > PATIENCE;
    }
    return true;
}

/* Room in the attached buffer, or NULL. Long copies from the allocator each fault in new pages. */
static char *take_place_inside(struct send_buffer *buffer, size_t size) {
    char *place = NULL;
    hw_guard(&buffer->lock);
    if (buffer->address != MPI_BUFFER_AUTOMATIC && size > 0 &&
        size <= buffer->capacity - buffer->filled) {
        place = (char *)buffer->address + buffer->filled;
        buffer->filled += size;
        buffer->copies_inside++;
    }
    hw_unguard(&buffer->lock);
    return place;
}

static struct copy *send_copy(struct send_buffer *buffer, struct hw_team *team,
                              const struct transfer *transfer) {
    size_t size = transfer->buffer.size;
    char *inside = take_place_inside(buffer, size);
    struct copy *copy = hw_allocate(sizeof *copy + (inside ? 0 : size));
    char *bytes = inside ? inside : copy->bytes;
    copy->is_in_buffer = inside;
    copy->lane = team->lane;
    copy->size = size;
    hw_pack(bytes, &transfer->buffer, 0, size);
    struct transfer packed = transfer_of(hw_bytes(bytes, size), transfer->rank, transfer->tag);
    transfer_send(&copy->send, team, &packed, HW_SEND_STANDARD);
    return copy;
}

static int send_buffered(struct comm *comm, const struct transfer *transfer) {
    if (transfer->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    struct annex *annex = comm->send_buffer;
    if (!annex && comm->session)
        annex = comm->session->send_buffer;
    struct send_buffer *buffer = buffer_of(annex ? annex : process_buffer);
    REQUIRE(comm, buffer, MPI_ERR_BUFFER, "no buffer is attached; see MPI_Buffer_attach");

    size_t size = transfer->buffer.size, room;
    REQUIRE(comm, book(buffer, size, &room) || book_patiently(buffer, size, &room), MPI_ERR_BUFFER,
            "the message has %zu bytes, but only %zu of the attached buffer's %zu are free", size,
            room, buffer->capacity);

    struct copy *copy = transfer_send_uncopied(comm->team, transfer)
                            ? NULL
                            : send_copy(buffer, comm->team, transfer);
    hw_guard(&buffer->lock);
    if (copy) {
        copy->serial = buffer->next_serial++;
        hw_list_append(&buffer->copies, &copy->node);
        buffer->count++;
    } else {
        buffer->used -= size;
    }
    hw_unguard(&buffer->lock);
    /* The program waits for nothing, so this may be the only chance to move its earlier sends. */
    if (copy)
        hw_lane_poll(comm->team->lane, NULL);
    return MPI_SUCCESS;
}

int PMPI_Bsend_c(const void *base, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm handle) {
    struct comm *comm = NEED_COMM(handle);
    struct transfer transfer;
    TRY(transfer_check(&transfer, comm, SENDING, base, count, datatype, dest, tag));
    return send_buffered(comm, &transfer);
}

int PMPI_Ibsend_c(const void *base, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm handle, MPI_Request *request) {
    REQUIRE_POINTER(FIND(KIND_COMM, handle), request);
    TRY(PMPI_Bsend_c(base, count, datatype, dest, tag, handle));
    *request = REQUEST_DONE;
    return MPI_SUCCESS;
}

static int start(struct request *request) {
    return send_buffered(request->comm, &request->transfer);
}

int PMPI_Bsend_init_c(const void *base, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                      MPI_Comm handle, MPI_Request *request) {
    static const struct request_class class = {.start = start,
                                               .starts_a_send = true,
                                               .cancel = request_cancel_too_late,
                                               .release = transfer_release};
    return transfer_init(&class, SENDING, base, count, datatype, dest, tag, handle, request);
}

/* Flushing. */

static int flush(struct annex *annex) {
    if (!annex)
        return MPI_SUCCESS;
    struct mark mark = mark_now(buffer_of(annex));
    for (struct hw_waiter waiter = hw_waiter(lane_behind(&mark)); lane_behind(&mark);)
        hw_wait_step(&waiter);
    return MPI_SUCCESS;
}

static void buffer_release(struct send_buffer *buffer) {
    if (hw_count_add(&buffer->references, -1) == 0)
        free(buffer);
}

static bool is_flushed(struct request *request) {
    return !lane_behind(request->state);
}

static void release_mark(struct request *request) {
    struct mark *mark = request->state;
    buffer_release(mark->buffer);
    free(mark);
}

static int iflush(const void *on, struct annex *annex, MPI_Request *request) {
    static const struct request_class class = {
        .is_done = is_flushed, .cancel = request_cancel_too_late, .release = release_mark};
    REQUIRE_POINTER(on, request);
    *request = REQUEST_DONE;
    if (annex) {
        struct mark mark = mark_now(buffer_of(annex));
        hw_count_add(&mark.buffer->references, 1);
        request_create(&class, NULL, request)->state = hw_duplicate(&mark, sizeof mark);
    }
    return MPI_SUCCESS;
}

/* Attaching and detaching. */

static void drain_and_release(struct annex *annex) {
    flush(annex);
    buffer_release(buffer_of(annex));
}

static int attach(const void *on, struct annex **place, void *address, MPI_Count size) {
    bool is_automatic = address == MPI_BUFFER_AUTOMATIC;
    if (!is_automatic) {
        REQUIRE_NOT_NEGATIVE(on, size, MPI_ERR_ARG);
        REQUIRE(on, address || size == 0, MPI_ERR_BUFFER, "the buffer is NULL");
    }
    REQUIRE(on, !*place, MPI_ERR_BUFFER, "a buffer is already attached");
    struct send_buffer *buffer = hw_allocate(sizeof *buffer);
    *buffer = (struct send_buffer){.annex.release = drain_and_release,
                                   .references = 1,
                                   .address = address,
                                   .capacity = is_automatic ? SIZE_MAX : (size_t)size};
    hw_list_init(&buffer->copies);
    *place = &buffer->annex;
    return MPI_SUCCESS;
}

static int detach(const void *on, struct annex **place, void *address, MPI_Count *size) {
    REQUIRE_POINTER(on, address);
    REQUIRE_POINTER(on, size);
    struct send_buffer *buffer = buffer_of(*place);
    *place = NULL;
    *(void **)address = buffer ? buffer->address : NULL;
    *size = buffer && buffer->address != MPI_BUFFER_AUTOMATIC ? (MPI_Count)buffer->capacity : 0;
    if (buffer)
        drain_and_release(&buffer->annex);
    return MPI_SUCCESS;
}

static void detach_process_buffer(void) {
    if (process_buffer)
        drain_and_release(process_buffer);
    process_buffer = NULL;
}

MODULE(.stop = detach_process_buffer)

int PMPI_Buffer_attach_c(void *address, MPI_Count size) {
    REQUIRE_RUNNING();
    return attach(NULL, &process_buffer, address, size);
}

int PMPI_Buffer_detach_c(void *address, MPI_Count *size) {
    return detach(NULL, &process_buffer, address, size);
}

int PMPI_Buffer_flush(void) {
    return flush(process_buffer);
}

int PMPI_Buffer_iflush(MPI_Request *request) {
    return iflush(NULL, process_buffer, request);
}

int PMPI_Comm_attach_buffer_c(MPI_Comm handle, void *address, MPI_Count size) {
    struct comm *comm = NEED_COMM(handle);
    return attach(comm, &comm->send_buffer, address, size);
}

int PMPI_Comm_detach_buffer_c(MPI_Comm handle, void *address, MPI_Count *size) {
    struct comm *comm = NEED_COMM(handle);
    return detach(comm, &comm->send_buffer, address, size);
}

int PMPI_Comm_flush_buffer(MPI_Comm handle) {
    return flush(NEED_COMM(handle)->send_buffer);
}

int PMPI_Comm_iflush_buffer(MPI_Comm handle, MPI_Request *request) {
    struct comm *comm = NEED_COMM(handle);
    return iflush(comm, comm->send_buffer, request);
}

int PMPI_Session_attach_buffer_c(MPI_Session handle, void *address, MPI_Count size) {
    struct session *session = NEED(NULL, KIND_SESSION, handle);
    return attach(session, &session->send_buffer, address, size);
}

int PMPI_Session_detach_buffer_c(MPI_Session handle, void *address, MPI_Count *size) {
    struct session *session = NEED(NULL, KIND_SESSION, handle);
    return detach(session, &session->send_buffer, address, size);
}

int PMPI_Session_flush_buffer(MPI_Session handle) {
    struct session *session = NEED(NULL, KIND_SESSION, handle);
    return flush(session->send_buffer);
}

int PMPI_Session_iflush_buffer(MPI_Session handle, MPI_Request *request) {
    struct session *session = NEED(NULL, KIND_SESSION, handle);
    return iflush(session, session->send_buffer, request);
}
