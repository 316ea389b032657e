/* Starts and finishes the faces as its argument spells: M, S and G start MPI, OpenSHMEM and GASNet,
 * and m and s finish the first two. After each step, rank 0 blocks in each face that runs, while
 * rank 1 needs it to serve all of them. */
#include "support/check.h"
#include "support/random.h"

#include <gasnetex.h>
#include <mpi.h>
#include <shmem.h>

enum { PING = GEX_AM_INDEX_BASE, PONG, SIZE = 1 << 20 };

static bool has_mpi, has_shmem, has_gasnet;
static int rank, pongs, counter;
static gex_TM_t team;
static char message[SIZE];

static void ping(gex_Token_t token) {
    gex_AM_ReplyShort0(token, PONG, 0);
}

static void pong(gex_Token_t token) {
    (void)token;
    pongs++;
}

static void gasnet_meet(void) {
    gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

static void mpi_meet(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

static void start_gasnet(void) {
    gex_AM_Entry_t handlers[] = {
        {PING, ping, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 0, NULL, "ping"},
        {PONG, pong, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_SHORT, 0, NULL, "pong"},
    };
    gex_Client_t client;
    gex_EP_t endpoint;
    CHECK_EQUAL(gex_Client_Init(&client, &endpoint, &team, "FACES", NULL, NULL, 0), GASNET_OK);
    CHECK_EQUAL(gex_EP_RegisterHandlers(endpoint, handlers, 2), GASNET_OK);
    gasnet_meet();
    rank = (int)gex_TM_QueryRank(team);
}

/* A long message from rank 1 into rank 0's static data, which is under way during the call. */
static void with_message_under_way(void (*call)(void), void (*before_call)(void)) {
    static uint64_t seed;
    MPI_Request request = MPI_REQUEST_NULL;
    seed++;
    if (has_mpi && rank == 0)
        MPI_Irecv(message, SIZE, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    if (has_mpi && rank == 1) {
        pattern_fill(message, SIZE, seed);
        MPI_Issend(message, SIZE, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
    }
    if (has_mpi && rank == 1 && call != shmem_init)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    before_call();
    call();
    if (has_mpi)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(!has_mpi || rank > 0 || pattern_holds(message, SIZE, seed));
}

static void ask_rank_0(void) {
    static int asked;
    if (rank == 1 && has_shmem)
        CHECK_EQUAL(shmem_atomic_fetch_inc(&counter, 0), asked++);
    if (rank == 1 && has_gasnet) {
        int before = pongs;
        gex_AM_RequestShort0(team, 0, PING, 0);
        GASNET_BLOCKUNTIL(pongs > before);
    }
}

static void meet_if_mpi_runs(void) {
    if (has_mpi)
        mpi_meet();
}

static void take_step(char step) {
    if (step == 'M') {
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        has_mpi = true;
    } else if (step == 'S') {
        with_message_under_way(shmem_init, meet_if_mpi_runs);
        CHECK(!(has_mpi || has_gasnet) || shmem_my_pe() == rank);
        rank = shmem_my_pe();
        has_shmem = true;
    } else if (step == 'G') {
        start_gasnet();
        has_gasnet = true;
    } else if (step == 'm') {
        MPI_Finalize();
        has_mpi = false;
    } else {
        shmem_finalize();
        has_shmem = false;
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    for (const char *step = argv[1]; *step; step++) {
        take_step(*step);
        if (has_mpi)
            with_message_under_way(mpi_meet, ask_rank_0);
        if (has_shmem)
            with_message_under_way(shmem_barrier_all, ask_rank_0);
        if (has_gasnet)
            with_message_under_way(gasnet_meet, ask_rank_0);
    }
    return 0;
}
