/* A send and a receive in one call. A small send is over at once, which leaves a plain receive and
 * spares the _replace forms their copy. */
#include "mpi/p2p/transfer.h"

struct exchange {
    struct transfer out, in;
    bool replaces; /* both are the same buffer */
};

/* A send that is under way. */
struct outflow {
    struct hw_send send;
    const struct hw_layout *layout; /* held */
    char *copy;
};

HW_INLINE bool send_at_once(struct hw_team *team, const struct exchange *exchange) {
    return exchange->replaces ? transfer_send_uncopied(team, &exchange->out)
                              : transfer_send_now(team, &exchange->out);
}

/* The receive comes first, so that a message to this rank itself finds it. */
static void start_both(struct outflow *outflow, struct hw_receive *receive, struct hw_team *team,
                       const struct exchange *exchange) {
    struct transfer out = {.rank = exchange->out.rank, .tag = exchange->out.tag};
    hw_buffer_assign(&out.buffer, &exchange->out.buffer);
    outflow->copy = NULL;
    if (exchange->replaces && exchange->in.rank != MPI_PROC_NULL) {
        outflow->copy = hw_allocate(out.buffer.size);
        hw_pack(outflow->copy, &out.buffer, 0, out.buffer.size);
        out.buffer = hw_bytes(outflow->copy, out.buffer.size);
    }
    outflow->layout = hw_layout_hold(out.buffer.layout);
    transfer_receive(receive, team, &exchange->in);
    transfer_send(&outflow->send, team, &out, HW_SEND_STANDARD);
}

static void outflow_end(struct outflow *outflow) {
    hw_layout_release(outflow->layout);
    free(outflow->copy);
}

/* As along a periodic dimension of one rank. */
HW_INLINE bool turns_round(struct hw_team *team, const struct exchange *exchange) {
    const struct transfer *out = &exchange->out, *in = &exchange->in;
    return out->rank == team->rank && in->rank == out->rank && in->tag == out->tag &&
           hw_exchange_own(team, out->rank, &out->buffer,
                           exchange->replaces ? &out->buffer : &in->buffer);
}

HW_INLINE int send_and_receive(struct comm *comm, const struct exchange *exchange,
                               MPI_Status *status) {
    const struct transfer *out = &exchange->out;
    if (turns_round(comm->team, exchange))
        return receive_conclude(comm, &exchange->in,
                                (struct hw_status){out->rank, out->tag, out->buffer.size}, status);
    if (send_at_once(comm->team, exchange))
        return transfer_receive_wait(comm, &exchange->in, status);

    struct outflow outflow;
    struct hw_receive receive;
    start_both(&outflow, &receive, comm->team, exchange);
    hw_wait(comm->team->lane, &receive.done);
    hw_wait(comm->team->lane, &outflow.send.done);
    outflow_end(&outflow);
    return receive_conclude(comm, &exchange->in, receive.status, status);
}

static int exchange_and_wait(struct comm *comm, const struct exchange *exchange,
                             MPI_Status *status) {
    REQUIRE_STATUS(comm, status);
    transfer_hold(&exchange->in);
    int error = send_and_receive(comm, exchange, status);
    transfer_let_go(&exchange->in);
    return error;
}

static bool is_done(struct request *request) {
    struct outflow *outflow = request->state;
    return hw_completion_is_done(&request->done) && hw_completion_is_done(&outflow->send.done);
}

static void release(struct request *request) {
    outflow_end(request->state);
    free(request->state);
    transfer_release(request);
}

/* Cancelling must undo all of an operation or none, and half of this one may have happened. */
#define EXCHANGE_CLASS .report = receive_report, .cancel = request_cancel_too_late
static const struct request_class sent_class = {EXCHANGE_CLASS, .release = transfer_release};
static const struct request_class sending_class = {EXCHANGE_CLASS, .is_done = is_done,
                                                   .release = release};

static int exchange_and_return(struct comm *comm, const struct exchange *exchange,
                               MPI_Request *request) {
    REQUIRE_POINTER(comm, request);
    bool is_sent = send_at_once(comm->team, exchange);
    struct request *made =
        transfer_request(is_sent ? &sent_class : &sending_class, comm, &exchange->in, request);
    if (is_sent) {
        transfer_receive(&made->receive, comm->team, &exchange->in);
    } else {
        made->state = hw_allocate(sizeof(struct outflow));
        start_both(made->state, &made->receive, comm->team, exchange);
    }
    return MPI_SUCCESS;
}

int PMPI_Sendrecv_c(const void *send_base, MPI_Count send_count, MPI_Datatype send_type, int dest,
                    int send_tag, void *base, MPI_Count count, MPI_Datatype datatype, int source,
                    int tag, MPI_Comm handle, MPI_Status *status) {
    struct comm *comm = NEED_COMM(handle);
    struct exchange both = {.replaces = false};
    TRY(transfer_check(&both.out, comm, SENDING, send_base, send_count, send_type, dest, send_tag));
    TRY(transfer_check(&both.in, comm, RECEIVING, base, count, datatype, source, tag));
    return exchange_and_wait(comm, &both, status);
}

int PMPI_Isendrecv_c(const void *send_base, MPI_Count send_count, MPI_Datatype send_type, int dest,
                     int send_tag, void *base, MPI_Count count, MPI_Datatype datatype, int source,
                     int tag, MPI_Comm handle, MPI_Request *request) {
    struct comm *comm = NEED_COMM(handle);
    struct exchange both = {.replaces = false};
    TRY(transfer_check(&both.out, comm, SENDING, send_base, send_count, send_type, dest, send_tag));
    TRY(transfer_check(&both.in, comm, RECEIVING, base, count, datatype, source, tag));
    return exchange_and_return(comm, &both, request);
}

int PMPI_Sendrecv_replace_c(void *base, MPI_Count count, MPI_Datatype datatype, int dest,
                            int send_tag, int source, int tag, MPI_Comm handle,
                            MPI_Status *status) {
    struct comm *comm = NEED_COMM(handle);
    struct exchange both = {.replaces = true};
    TRY(transfer_check(&both.out, comm, SENDING, base, count, datatype, dest, send_tag));
    TRY(transfer_check(&both.in, comm, RECEIVING, base, count, datatype, source, tag));
    return exchange_and_wait(comm, &both, status);
}

int PMPI_Isendrecv_replace_c(void *base, MPI_Count count, MPI_Datatype datatype, int dest,
                             int send_tag, int source, int tag, MPI_Comm handle,
                             MPI_Request *request) {
    struct comm *comm = NEED_COMM(handle);
    struct exchange both = {.replaces = true};
    TRY(transfer_check(&both.out, comm, SENDING, base, count, datatype, dest, send_tag));
    TRY(transfer_check(&both.in, comm, RECEIVING, base, count, datatype, source, tag));
    return exchange_and_return(comm, &both, request);
}
