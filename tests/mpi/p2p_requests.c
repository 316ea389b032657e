/* The life of requests, and the calls that the model test leaves out. Ranks: 1 3 */
#include "mpi/job.h"
#include "support/random.h"

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
enum { LARGE = 300000 };

static int rank, next, previous;
static char out[LARGE], in[LARGE];

static void check_status(const MPI_Status *status, int source, int tag, int bytes, int cancelled) {
    int value;
    CHECK_EQUAL(status->MPI_SOURCE, source);
    CHECK_EQUAL(status->MPI_TAG, tag);
    MPI_Get_count(status, MPI_BYTE, &value);
    CHECK_EQUAL(value, bytes);
    MPI_Test_cancelled(status, &value);
    CHECK_EQUAL(value, cancelled);
}

static void check_empty(MPI_Status *status) {
    check_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
    CHECK_EQUAL(status->MPI_ERROR, MPI_SUCCESS);
    memset(status, 0x55, sizeof *status);
}

static void check_from_nobody(MPI_Status *status) {
    check_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0, false);
    memset(status, 0x55, sizeof *status);
}

static int is_done(MPI_Request request) {
    int flag;
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    return flag;
}

static void null_and_inactive_requests_are_skipped(void) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int index, flag, indices[2];
    MPI_Recv_init(in, 1, MPI_BYTE, 0, 0, SELF, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    check_empty(&statuses[0]);
    check_empty(&statuses[1]);
    MPI_Wait(&requests[1], statuses);
    check_empty(statuses);
    MPI_Waitany(2, requests, &index, statuses);
    CHECK_EQUAL(index, MPI_UNDEFINED);
    check_empty(statuses);
    MPI_Testany(2, requests, &index, &flag, statuses);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &index, indices, statuses);
    CHECK_EQUAL(index, MPI_UNDEFINED);
    CHECK_EQUAL(MPI_Request_free(&requests[1]), MPI_SUCCESS);
}

static void the_null_process_answers_at_once(void) {
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    MPI_Ssend(out, LARGE, MPI_BYTE, MPI_PROC_NULL, 1, WORLD);
    MPI_Bsend(out, LARGE, MPI_BYTE, MPI_PROC_NULL, 1, WORLD);
    MPI_Recv(NULL, 8, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &status);
    check_from_nobody(&status);
    MPI_Irecv(in, 8, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &request);
    MPI_Wait(&request, &status);
    check_from_nobody(&status);
    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    check_from_nobody(&status);
    MPI_Mrecv(in, 8, MPI_BYTE, &message, &status);
    check_from_nobody(&status);
    MPI_Recv_init(in, 8, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, &status);
    check_from_nobody(&status);
    MPI_Request_free(&request);
}

static void peeking_leaves_requests_alone(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int flag, index, indices[2];
    MPI_Irecv(in, 4, MPI_BYTE, 0, 1, SELF, &requests[0]);
    MPI_Irecv(in + 4, 4, MPI_BYTE, 0, 2, SELF, &requests[1]);
    MPI_Request_get_status_any(2, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Rsend(out, 3, MPI_BYTE, 0, 2, SELF);
    MPI_Request_get_status_any(2, requests, &index, &flag, statuses);
    CHECK(flag && index == 1);
    MPI_Request_get_status_some(2, requests, &index, indices, statuses);
    CHECK(index == 1 && indices[0] == 1);
    check_status(statuses, 0, 2, 3, false);
    MPI_Request_get_status_all(2, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Testall(2, requests, &flag, statuses);
    CHECK(!flag && requests[1] != MPI_REQUEST_NULL);
    MPI_Send(out, 1, MPI_BYTE, 0, 1, SELF);
    MPI_Request_get_status_all(2, requests, &flag, statuses);
    CHECK(flag && requests[0] != MPI_REQUEST_NULL);
    MPI_Waitall(2, requests, statuses);
    check_status(statuses, 0, 1, 1, false);
}

static void an_exchange_with_oneself_overtakes_nothing(void) {
    int values[] = {1, 2, 3}, got = 0;
    MPI_Status status;
    MPI_Sendrecv(&values[0], 1, MPI_INT, rank, 4, in, 9, MPI_BYTE, rank, 4, WORLD, &status);
    check_status(&status, rank, 4, sizeof(int), false);
    CHECK(memcmp(in, &values[0], sizeof(int)) == 0);
    MPI_Sendrecv_replace(values, 3, MPI_INT, 0, 4, 0, 4, SELF, &status);
    check_status(&status, 0, 4, sizeof values, false);
    CHECK_EQUAL(values[2], 3);

    MPI_Send(&values[0], 1, MPI_INT, 0, 4, SELF);
    MPI_Sendrecv(&values[1], 1, MPI_INT, 0, 4, &got, 1, MPI_INT, 0, 4, SELF, &status);
    CHECK_EQUAL(got, 1);
    MPI_Recv(&got, 1, MPI_INT, 0, 4, SELF, &status);
    CHECK_EQUAL(got, 2);
}

static void cancelled_operations_leave_no_trace(void) {
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Recv_init(in, 8, MPI_BYTE, 0, 3, SELF, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    check_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
    MPI_Start(&request);
    MPI_Send(out, 5, MPI_BYTE, 0, 3, SELF);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    check_status(&status, 0, 3, 5, false);
    MPI_Request_free(&request);

    for (int size = 0; size <= LARGE; size += LARGE) {
        MPI_Issend(out, size, MPI_BYTE, next, 4, WORLD, &request);
        MPI_Barrier(WORLD);
        CHECK(!is_done(request));
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &flag);
        CHECK(flag);
        MPI_Barrier(WORLD);
        MPI_Iprobe(previous, 4, WORLD, &flag, &status);
        CHECK(!flag);
        MPI_Barrier(WORLD);
    }
}

static void operations_outlive_their_handles(void) {
    enum { SENDS = 200 };
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request, receives[SENDS];
    static char got[SENDS][100];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_vector(100, 1, 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    pattern_fill(out, LARGE, 1);
    for (int i = 0; i < SENDS; i++) {
        MPI_Issend(out + i, 1, type, next, i, comm, &request);
        MPI_Request_free(&request);
    }
    MPI_Type_free(&type);
    for (int i = 0; i < SENDS; i++)
        MPI_Irecv(got[i], 100, MPI_BYTE, previous, i, comm, &receives[i]);
    MPI_Comm_free(&comm);
    MPI_Waitall(SENDS, receives, MPI_STATUSES_IGNORE);
    for (int i = 0; i < SENDS; i++)
        CHECK_EQUAL(got[i][99], out[i + 198]);
    MPI_Barrier(WORLD);
}

static void exchanges_go_around_a_ring(void) {
    for (int size = 0; size <= LARGE; size = size * 9 + 1)
        for (int call = 0; call < 4; call++) {
            MPI_Request request;
            MPI_Status status;
            pattern_fill(call < 2 ? out : in, (size_t)size, (uint64_t)rank + (uint64_t)call);
            if (call == 0)
                MPI_Sendrecv(out, size, MPI_BYTE, next, 5, in, LARGE, MPI_BYTE, previous, 5, WORLD,
                             &status);
            else if (call == 1)
                MPI_Isendrecv(out, size, MPI_BYTE, next, 5, in, LARGE, MPI_BYTE, previous, 5, WORLD,
                              &request);
            else if (call == 2)
                MPI_Sendrecv_replace(in, size, MPI_BYTE, next, 5, previous, 5, WORLD, &status);
            else
                MPI_Isendrecv_replace(in, size, MPI_BYTE, next, 5, previous, 5, WORLD, &request);
            if (call % 2)
                MPI_Wait(&request, &status);
            check_status(&status, previous, 5, size, false);
            CHECK(pattern_holds(in, (size_t)size, (uint64_t)previous + (uint64_t)call));
        }
}

static void waitany_finds_the_one_among_many(void) {
    enum { MANY = 1001 };
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, i, SELF, &requests[i]);
    int index;
    for (int i = 0; i < MANY; i++) {
        int tag = i * 500 % MANY;
        MPI_Send(NULL, 0, MPI_BYTE, 0, tag, SELF);
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQUAL(index, tag);
    }
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, MPI_UNDEFINED);
}

static void buffers_serve_until_flushed(void) {
    static char space[2 * (LARGE + MPI_BSEND_OVERHEAD)];
    MPI_Comm comm;
    MPI_Request flush;
    void *address;
    int size;
    MPI_Comm_dup(SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Buffer_attach(space, sizeof space);
    for (int i = 0; i < 2; i++) {
        pattern_fill(out, LARGE, (uint64_t)i);
        CHECK_EQUAL(MPI_Bsend(out, LARGE, MPI_BYTE, 0, i, comm), MPI_SUCCESS);
        if (i == 0)
            MPI_Buffer_iflush(&flush);
    }
    CHECK_FAILS(MPI_Bsend(out, LARGE, MPI_BYTE, 0, 2, comm), MPI_ERR_BUFFER);
    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    pattern_fill(out, LARGE, 2);
    CHECK_EQUAL(MPI_Bsend(out, LARGE, MPI_BYTE, 0, 2, comm), MPI_SUCCESS);

    CHECK(!is_done(flush));
    for (int i = 0; i < 3; i++) {
        MPI_Recv(in, LARGE, MPI_BYTE, 0, i, comm, MPI_STATUS_IGNORE);
        CHECK(pattern_holds(in, LARGE, (uint64_t)i));
        MPI_Wait(&flush, MPI_STATUS_IGNORE); /* it covers the first message only */
    }
    MPI_Comm_flush_buffer(comm);
    MPI_Comm_detach_buffer(comm, &address, &size);
    CHECK(address == MPI_BUFFER_AUTOMATIC);
    MPI_Buffer_detach(&address, &size);
    CHECK(address == space && size == sizeof space);
    CHECK_FAILS(MPI_Bsend(out, 1, MPI_BYTE, 0, 2, comm), MPI_ERR_BUFFER);
    MPI_Comm_free(&comm);
}

/* The oldest of two leaves each time, so the buffer is never empty and copies pass its end. */
static void a_buffer_never_fragments(void) {
    enum { MESSAGES = 7, ROOM = 2 * (LARGE + MPI_BSEND_OVERHEAD), GUARD = 64 };
    static char space[ROOM + GUARD];
    void *address;
    int size;
    pattern_fill(space + ROOM, GUARD, 1);
    MPI_Buffer_attach(space, ROOM);
    for (int i = 0; i <= MESSAGES; i++) {
        pattern_fill(out, LARGE, (uint64_t)i);
        if (i < MESSAGES)
            CHECK_EQUAL(MPI_Bsend(out, LARGE - i, MPI_BYTE, 0, i, SELF), MPI_SUCCESS);
        if (i == 0)
            continue;
        MPI_Recv(in, LARGE, MPI_BYTE, 0, i - 1, SELF, MPI_STATUS_IGNORE);
        CHECK(pattern_holds(in, (size_t)(LARGE - i + 1), (uint64_t)i - 1));
    }
    MPI_Buffer_detach(&address, &size);
    CHECK(pattern_holds(space + ROOM, GUARD, 1));
}

static void a_session_has_its_own_buffer(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffer", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    pattern_fill(in, LARGE, (uint64_t)rank);
    MPI_Bsend(in, LARGE, MPI_BYTE, next, 0, comm);
    MPI_Recv(in, LARGE, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE);
    CHECK(pattern_holds(in, LARGE, (uint64_t)previous));
    MPI_Session_flush_buffer(session);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

struct calls {
    int queries, frees, cancels;
};

static int on_query(void *state, MPI_Status *status) {
    struct calls *calls = state;
    calls->queries++;
    MPI_Status_set_source(status, 7);
    MPI_Status_set_tag(status, 8);
    MPI_Status_set_elements(status, MPI_BYTE, 9);
    return MPI_Status_set_cancelled(status, calls->cancels);
}

static int on_free(void *state) {
    ((struct calls *)state)->frees++;
    return MPI_SUCCESS;
}

static int on_cancel(void *state, int is_complete) {
    ((struct calls *)state)->cancels += !is_complete;
    return MPI_SUCCESS;
}

static void generalized_requests_call_back(void) {
    struct calls calls = {0};
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    CHECK(!is_done(request));
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    CHECK_EQUAL(calls.frees, 0);
    MPI_Wait(&request, &status);
    check_status(&status, 7, 8, 9, true);
    CHECK(calls.queries == 1 && calls.frees == 1);

    MPI_Grequest_start(on_query, on_free, on_cancel, &calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    CHECK_EQUAL(calls.frees, 1);
    MPI_Grequest_complete(copy);
    CHECK(calls.queries == 1 && calls.frees == 2);
}

/* The sender's and the receiver's partitions need not line up, even with the receiver's items. */
static void partitions_arrive(int send_parts, int receive_parts, int pairs) {
    MPI_Datatype pair;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Type_vector(2, 1, 2, MPI_BYTE, &pair);
    MPI_Type_commit(&pair);
    MPI_Precv_init(in, receive_parts, pairs / receive_parts, pair, previous, 6, WORLD,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, send_parts, 2 * pairs / send_parts, MPI_BYTE, next, 6, WORLD, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Type_free(&pair);
    for (uint64_t round = 0; round < 3; round++) {
        int flag;
        pattern_fill(out, 2 * (size_t)pairs, round);
        MPI_Startall(2, requests);
        MPI_Pready_range(2, send_parts - 1, requests[1]);
        MPI_Parrived(requests[0], 0, &flag);
        CHECK(!flag && !is_done(requests[1]));
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Barrier(WORLD);
        MPI_Pready_list(1, (int[]){1}, requests[1]);
        MPI_Pready(0, requests[1]);
        while (!flag)
            MPI_Parrived(requests[0], 0, &flag);
        CHECK(pairs == 0 || in[2] == out[1]);
        MPI_Waitall(2, requests, statuses);
        check_status(statuses, previous, 6, 2 * pairs, false);
        for (size_t at = 0; at < 2 * (size_t)pairs; at++)
            CHECK_EQUAL(in[at / 2 * 3 + at % 2 * 2], out[at]);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Barrier(WORLD);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int size = size_of(WORLD);
    rank = rank_in(WORLD);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    null_and_inactive_requests_are_skipped();
    the_null_process_answers_at_once();
    peeking_leaves_requests_alone();
    cancelled_operations_leave_no_trace();
    operations_outlive_their_handles();
    exchanges_go_around_a_ring();
    an_exchange_with_oneself_overtakes_nothing();
    waitany_finds_the_one_among_many();
    buffers_serve_until_flushed();
    a_buffer_never_fragments();
    a_session_has_its_own_buffer();
    generalized_requests_call_back();
    partitions_arrive(3, 3, 90000);
    partitions_arrive(5, 2, 1000);
    partitions_arrive(4, 3, 6);
    partitions_arrive(4, 3, 0);

    /* MPI_Finalize must deliver a send that nobody waits for. */
    MPI_Request request;
    pattern_fill(out, LARGE, 9);
    if (rank == 0) {
        MPI_Isend(out, LARGE, MPI_BYTE, size - 1, 7, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank == size - 1) {
        MPI_Recv(in, LARGE, MPI_BYTE, 0, 7, WORLD, MPI_STATUS_IGNORE);
        CHECK(pattern_holds(in, LARGE, 9));
    }
    return MPI_Finalize();
}
