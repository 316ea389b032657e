/* 100,000 communicators live at once, and keep their messages apart. Ranks: 2 */
#include "job.h"

enum { COUNT = 100000, STEP = 97 };

int main(void) {
    static MPI_Comm comms[COUNT];
    MPI_Init(NULL, NULL);
    int other = 1 - rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        MPI_Comm_dup(i % 2 ? comms[i / 2] : MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < COUNT; i += STEP)
        MPI_Send(&i, 1, MPI_INT, other, 0, comms[i]);
    for (int i = COUNT / STEP * STEP; i >= 0; i -= STEP) {
        int sent;
        MPI_Recv(&sent, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(sent, i);
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
