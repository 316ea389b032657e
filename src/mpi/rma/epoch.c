/* What the two kinds of epoch share. */
#include "mpi/rma/window.h"

_Thread_local struct thread_state rma_thread;

const char *epoch_text(enum epoch epoch) {
    switch (epoch) {
    case EPOCH_START:
        return "an epoch of MPI_Win_start is open";
    case EPOCH_LOCK:
        return "an epoch of MPI_Win_lock is open";
    case EPOCH_LOCK_ALL:
        return "an epoch of MPI_Win_lock_all is open";
    case EPOCH_FENCE:
        return "accesses since the last MPI_Win_fence still await the next";
    case EPOCH_FENCED:
        return "the last synchronisation was MPI_Win_fence";
    default:
        return "no access epoch is open";
    }
}

int epoch_begin(struct window *window, enum epoch epoch) {
    hw_guard(&window->guard);
    enum epoch former = epoch_of(window);
    if (epoch_is_idle(former))
        epoch_set(window, epoch);
    hw_unguard(&window->guard);
    REQUIRE(window, epoch_is_idle(former), MPI_ERR_RMA_SYNC, "%s", epoch_text(former));
    return MPI_SUCCESS;
}

void control_signal(struct window *window, struct member *member, size_t offset,
                    enum hw_atomic_op op, uint64_t operand) {
    hw_access_fence(window->lane, &window->remote);
    hw_atomic(&member->control, offset, (struct hw_atomic){op, HW_UINT64, operand, 0}, NULL,
              window_access(window));
}
