/* MPI's calls in a report. api/observed.py lists them, with the notes that are defined here. */
#include "mpi/p2p/transfer.h"
#include "mpi/rma/window.h"
#include "report/repeat.h"

/* Part of each key that has a handle, since a handle's value may come back with another meaning. */
static atomic_uint handle_changes;

HW_INLINE uint32_t changes_so_far(void) {
    /* Relaxed: a program orders the freeing of a handle before the next use of its value. */
    return atomic_load_explicit(&handle_changes, memory_order_relaxed);
}

/* No argument has been checked yet. */
HW_INLINE size_t bytes_in(MPI_Count count, MPI_Datatype datatype) {
    const struct datatype *type = FIND(KIND_DATATYPE, datatype);
    return type && count > 0 ? (size_t)count * type->size : 0;
}

/* The route counts whom it goes to. */
HW_INLINE void sends(MPI_Count count, MPI_Datatype datatype, int dest) {
    if (dest != MPI_PROC_NULL)
        hw_tally_size(HW_MESSAGES, bytes_in(count, datatype));
}

HW_INLINE void receives(MPI_Count count, MPI_Datatype datatype, int source) {
    if (source != MPI_PROC_NULL)
        hw_tally_room(bytes_in(count, datatype));
}

static void starts(int count, const MPI_Request *handles) {
    for (int i = 0; handles && i < count; i++) {
        const struct request *request = FIND(KIND_REQUEST, handles[i]);
        if (request && request->class->starts_a_send && request->transfer.rank != MPI_PROC_NULL)
            hw_tally_size(HW_MESSAGES, request->transfer.buffer.size);
    }
}

HW_INLINE enum hw_traffic updating(MPI_Op op) {
    return op == MPI_NO_OP ? HW_GETS : HW_ONE_SIDED;
}

HW_INLINE void accesses(enum hw_traffic kind, MPI_Count count, MPI_Datatype datatype, int rank,
                        MPI_Win win) {
    const struct window *window = FIND(KIND_WIN, win);
    if (window && (unsigned)rank < (unsigned)window->size)
        hw_tally_transfer(kind, hw_team_peer(window->comm->team, rank), bytes_in(count, datatype));
}

#define OBSERVED HW_OBSERVER
#define REPEATED HW_REPEATER
#include "observed.inc"
#undef OBSERVED
#undef REPEATED

static void observe(void) { /* NOLINT(readability-function-size): a statement for each function */
#define OBSERVED HW_OBSERVE
#define REPEATED HW_REPEAT
#include "observed.inc"
}

static void start_report(void) {
    hw_report_start(observe);
}

MODULE(.start = start_report)
