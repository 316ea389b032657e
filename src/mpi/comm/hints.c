/* The info of a communicator. */
#include "mpi/comm/comm.h"

static struct hw_lock lock; /* over the hints of every communicator */

/* Matching is no faster for these promises, so they are only reported back. */
static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

void comm_set_hints(struct comm *comm, const struct info *hints) {
    if (!comm || !hints)
        return;
    hw_guard(&lock);
    for (size_t i = 0; i < HW_COUNT_OF(assertions); i++)
        if (info_find(hints, assertions[i]))
            info_set(&comm->hints, assertions[i],
                     info_flag(hints, assertions[i], false) ? "true" : "false");
    memory_kinds_keep_assertion(&comm->hints, hints);
    hw_unguard(&lock);
}

int PMPI_Comm_set_info(MPI_Comm handle, MPI_Info info) {
    struct comm *comm = NEED_COMM(handle);
    comm_set_hints(comm, NEED_INFO(comm, info));
    return MPI_SUCCESS;
}

int PMPI_Comm_get_info(MPI_Comm handle, MPI_Info *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, result);
    struct info info = {0};
    for (size_t i = 0; i < HW_COUNT_OF(assertions); i++)
        info_set(&info, assertions[i], "false");
    memory_kinds_report(&info, comm);
    hw_guard(&lock);
    info_merge(&info, &comm->hints);
    hw_unguard(&lock);
    *result = info_hand_over(&info);
    return MPI_SUCCESS;
}
