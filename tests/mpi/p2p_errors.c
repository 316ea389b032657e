/* Wrong calls get the right class and a text with the offending value. Ranks: 2 */
#include "mpi/job.h"
#include "support/random.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { LARGE = 1 << 20 };

static int peer;
static char out[LARGE], in[LARGE];

static void bad_arguments(void) {
    MPI_Request request;
    MPI_Datatype raw;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Type_contiguous(2, MPI_INT, &raw);
    CHECK_SAYS(MPI_Send(out, 1, MPI_BYTE, 2, 0, WORLD), MPI_ERR_RANK,
               "MPI_Send: the destination is rank 2");
    CHECK_FAILS(MPI_Isend(out, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request), MPI_ERR_RANK);
    CHECK_SAYS(MPI_Irecv(in, 1, MPI_BYTE, -77, 0, WORLD, &request), MPI_ERR_RANK, "-77");
    CHECK_SAYS(MPI_Send(out, 1, MPI_BYTE, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "MPI_ANY_TAG");
    CHECK_SAYS(MPI_Probe(0, -78, WORLD, IGNORE), MPI_ERR_TAG, "-78");
    CHECK_SAYS(MPI_Recv(in, -79, MPI_BYTE, 0, 0, WORLD, IGNORE), MPI_ERR_COUNT, "-79");
    CHECK_FAILS(MPI_Send(out, -1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Send(NULL, 1, MPI_BYTE, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Ssend(out, 1, raw, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Isend(out, 1, MPI_BYTE, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Irecv(in, 1, MPI_BYTE, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Mrecv(in, 1, MPI_BYTE, &message, IGNORE), MPI_ERR_REQUEST);
    CHECK_SAYS(MPI_Waitall(-3, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "-3");
    MPI_Type_free(&raw);
}

static void bad_requests(void) {
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Request stale = request;
    CHECK_SAYS(MPI_Start(&request), MPI_ERR_REQUEST, "not persistent");
    CHECK_FAILS(MPI_Pready(0, request), MPI_ERR_REQUEST);
    CHECK_FAILS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
    CHECK_SAYS(MPI_Request_free(&request), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");

    MPI_Psend_init(out, 2, 1, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &request);
    CHECK_SAYS(MPI_Wait(&stale, IGNORE), MPI_ERR_REQUEST, "freed");
    CHECK_SAYS(MPI_Pready(0, request), MPI_ERR_REQUEST, "not been started");
    MPI_Start(&request);
    CHECK_SAYS(MPI_Start(&request), MPI_ERR_REQUEST, "already active");
    CHECK_SAYS(MPI_Pready(2, request), MPI_ERR_ARG, "partition is 2");
    MPI_Pready_range(0, 1, request);
    CHECK_SAYS(MPI_Pready(1, request), MPI_ERR_ARG, "already ready");
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

static void truncation_stays_inside(int size, int room, bool is_early) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    char sizes[80];
    snprintf(sizes, sizeof sizes, "%d bytes, but the receive buffer holds %d", size, room);
    memset(in, 0, (size_t)size);
    if (is_early) {
        MPI_Isend(out, size, MPI_BYTE, peer, 1, WORLD, &requests[0]);
        MPI_Probe(peer, 1, WORLD, IGNORE);
        CHECK_SAYS(MPI_Recv(in, room, MPI_BYTE, peer, 1, WORLD, &statuses[1]), MPI_ERR_TRUNCATE,
                   sizes);
        MPI_Wait(&requests[0], IGNORE);
    } else {
        MPI_Irecv(in, room, MPI_BYTE, peer, 1, WORLD, &requests[1]);
        MPI_Barrier(WORLD);
        MPI_Isend(out, size, MPI_BYTE, peer, 1, WORLD, &requests[0]);
        CHECK_SAYS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS, sizes);
        CHECK_EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
        CHECK_FAILS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
        CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
    }
    CHECK_EQUAL(statuses[1].MPI_SOURCE, peer);
    CHECK(pattern_holds(in, (size_t)room, 1));
    for (int at = room; at < size; at++)
        CHECK_EQUAL(in[at], 0);
}

static void a_message_may_not_end_inside_an_element(void) {
    MPI_Datatype column;
    MPI_Type_vector(3, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Send(out, sizeof(int), MPI_BYTE, peer, 2, WORLD);
    MPI_Send(out, sizeof(int) + 1, MPI_BYTE, peer, 2, WORLD);
    CHECK_EQUAL(MPI_Recv(in, 1, column, peer, 2, WORLD, IGNORE), MPI_SUCCESS);
    CHECK_SAYS(MPI_Recv(in, 1, column, peer, 2, WORLD, IGNORE), MPI_ERR_TYPE, "5 bytes");
    MPI_Type_free(&column);
}

static int errors_heard;

static void count_error(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    errors_heard += class_of(*code) == MPI_ERR_TRUNCATE;
}

static void a_freed_communicator_still_hears(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    MPI_Irecv(in, 1, MPI_BYTE, peer, 0, comm, &request);
    MPI_Send(out, 2, MPI_BYTE, peer, 0, comm);
    MPI_Comm_free(&comm);
    CHECK_FAILS(MPI_Wait(&request, IGNORE), MPI_ERR_TRUNCATE);
    CHECK_EQUAL(errors_heard, 1);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    peer = 1 - rank_in(WORLD);
    pattern_fill(out, LARGE, 1);
    bad_arguments();
    bad_requests();
    for (int size = 2; size <= LARGE; size = size * 5 + 1)
        for (int is_early = 0; is_early < 2; is_early++) {
            truncation_stays_inside(size, 0, is_early);
            truncation_stays_inside(size, size / 3, is_early);
            truncation_stays_inside(size, size - 1, is_early);
        }
    a_message_may_not_end_inside_an_element();
    a_freed_communicator_still_hears();
    return MPI_Finalize();
}
