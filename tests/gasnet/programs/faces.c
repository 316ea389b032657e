/* The three interfaces in one program. The argument's letters start them (G, M, S), end MPI and
 * OpenSHMEM (m, s), run phases (p) or call gasnet_exit (g). A handler must run in the other faces'
 * waits. */
#include "gasnet/ranks.h"

#include <mpi.h>
#include <shmem.h>

enum { PING = GEX_AM_INDEX_BASE, PONG };

static int pings, pongs;

static void on_ping(gex_Token_t token) {
    pings++;
    gex_AM_ReplyShort0(token, PONG, 0);
}

static void on_pong(gex_Token_t token) {
    (void)token;
    pongs++;
}

/* The other ranks go straight on into a barrier of MPI's or OpenSHMEM's. */
static void ping_if_started(void) {
    if (!world || me != 0)
        return;
    pongs = 0;
    gex_AM_RequestShort0(world, next, PING, 0);
    GASNET_BLOCKUNTIL(pongs == 1);
}

/* A request that follows MPI's barrier must not run inside another rank's call of it. */
static void phases(void) {
    for (int phase = 0; phase < 300; phase++) {
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQUAL(pings, phase);
        gex_AM_RequestShort0(world, next, PING, 0);
        GASNET_BLOCKUNTIL(pings > phase && pongs > phase);
    }
}

int main(int argc, char **argv) {
    gex_AM_Entry_t handlers[] = {HANDLER(PING, on_ping, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0),
                                 HANDLER(PONG, on_pong, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REPLY, 0)};
    int mpi_rank = -1, pe = -1;
    CHECK_EQUAL(argc, 2);
    for (const char *step = argv[1]; *step; step++) {
        if (*step == 'G') {
            join(handlers, COUNT_OF(handlers));
        } else if (*step == 'M') {
            MPI_Init(NULL, NULL);
            MPI_Comm_rank(MPI_COMM_WORLD, &mpi_rank);
        } else if (*step == 'S') {
            shmem_init();
            pe = shmem_my_pe();
        } else if (*step == 'p') {
            phases();
        } else if (*step == 'm') {
            ping_if_started();
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Finalize();
        } else if (*step == 's') {
            ping_if_started();
            shmem_finalize();
        }
    }
    CHECK(mpi_rank == (int)me && pe == (int)me);
    ping_if_started();
    barrier();
    printf("done\n");
    if (strchr(argv[1], 'g'))
        gasnet_exit(0);
    return 0;
}
