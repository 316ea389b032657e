/* Starts or ends MPI in the unusual way that its argument names; see test_lifetime.py. */
#include "../job.h"
#include "core/core.h"

#include <dlfcn.h>

static void beside_another_face(int calls_init) {
    hw_core_start(false);
    check_peers(MPI_COMM_WORLD, rank_in(MPI_COMM_WORLD), (int[]){0, 1}, 2);
    if (calls_init) {
        MPI_Init(NULL, NULL);
        MPI_Finalize();
    }
    hw_core_stop();
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    const char *way = argv[1];
    if (same_text(way, "unasked") || same_text(way, "asked_late")) {
        beside_another_face(same_text(way, "asked_late"));
        return 0;
    }
    if (same_text(way, "before_init"))
        rank_in(MPI_COMM_WORLD);
    if (same_text(way, "second_library"))
        CHECK(dlopen(argv[2], RTLD_LAZY));

    MPI_Init(NULL, NULL);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (same_text(way, "abort") && rank_in(comm) == 1)
        MPI_Abort(comm, 42);
    if (same_text(way, "fatal") && rank_in(comm) == 1)
        MPI_Comm_split(comm, -3, 0, &comm);
    MPI_Finalize();
    if (same_text(way, "after_finalize"))
        rank_in(comm);
    return 0;
}
