/* Requests that were freed while active are complete once their session or the world has ended.
 * Ranks: 2 5 */
#include "job.h"
#include "support/random.h"

enum { COMMS = 3, SIZES = 4, LARGEST = 1 << 20, MOST = 5, UNSENT_TAG = SIZES };
static const int sizes[SIZES] = {LARGEST, 40000, 3000, 8};

static char out[LARGEST], in[COMMS][SIZES][MOST][LARGEST];

static void exchange_and_free(MPI_Comm comm, int index) {
    MPI_Request request;
    for (int tag = 0; tag < SIZES; tag++)
        for (int peer = 0; peer < size_of(comm); peer++) {
            MPI_Irecv(in[index][tag][peer], sizes[tag], MPI_BYTE, peer, tag, comm, &request);
            MPI_Request_free(&request);
            MPI_Isend(out, sizes[tag], MPI_BYTE, peer, tag, comm, &request);
            MPI_Request_free(&request);
        }
}

static void check_arrived(int index, int ranks) {
    for (int tag = 0; tag < SIZES; tag++)
        for (int peer = 0; peer < ranks; peer++)
            CHECK(pattern_holds(in[index][tag][peer], (size_t)sizes[tag], 1));
    memset(in[index], 0, sizeof in[index]);
}

static void use_session(const char *set, int index) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, "freed", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    int ranks = size_of(comm);
    exchange_and_free(comm, index);
    MPI_Session_finalize(&session);
    check_arrived(index, ranks);
}

int main(void) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    pattern_fill(out, LARGEST, 1);
    int ranks = size_of(MPI_COMM_WORLD);
    if (ranks == MOST)
        use_session("mpi://WORLD", 0);
    else if (rank_in(MPI_COMM_WORLD) == 1)
        use_session("mpi://SELF", 0); /* so the ranks leave the job at different times */

    MPI_Comm connected;
    MPI_Comm_dup(MPI_COMM_WORLD, &connected);
    exchange_and_free(connected, 0);
    MPI_Comm_disconnect(&connected);
    check_arrived(0, ranks);

    MPI_Request unmatched;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, UNSENT_TAG, MPI_COMM_WORLD, &unmatched);
    MPI_Request_free(&unmatched);
    for (int index = 0; index < COMMS; index++) {
        MPI_Comm comm; /* each on a lane of its own */
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        exchange_and_free(comm, index);
        MPI_Comm_free(&comm);
    }
    MPI_Finalize();
    for (int index = 0; index < COMMS; index++)
        check_arrived(index, ranks);
    return 0;
}
