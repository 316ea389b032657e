/* Reductions and scans. A `side` here is the receive buffer; the send buffer has its type. */
#include "mpi/coll/words.h"

/* Checks the buffers that this rank uses, and the operation. */
HW_INLINE int take_operands(struct comm *comm, const void *input, bool sends,
                            const struct side *output, bool receives, MPI_Op op,
                            struct hw_coll_call *call, struct hw_reduction *reduction) {
    struct datatype *type = NULL;
    bool reads_output = receives && is_in_place(comm, input);
    if (receives)
        TRY(take_items(comm, output->base, output->count, output->datatype, &call->receive, &type));
    if (reads_output) {
        hw_parts_set(&call->send, call->receive.buffer);
    } else if (sends) {
        TRY(take_items(comm, input, output->count, output->datatype, &call->send, &type));
        TRY(require_apart(comm, call->send.buffer, call->receive.buffer));
    }
    if (!type)
        return MPI_SUCCESS;
    call->reduction = reduction;
    return op_reduction(comm, op, type, reduction);
}

HW_INLINE int reduce(const struct form *form, MPI_Comm handle, const void *input,
                     const struct side *output, MPI_Op op, int root) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_REDUCE);
    struct hw_reduction reduction;
    struct role role;
    TRY(take_root(comm, root, &call, &role));
    TRY(take_operands(comm, input, role.is_leaf, output, role.is_root, op, &call, &reduction));
    return submit(form, comm, &call);
}

HW_INLINE int reduce_everywhere(const struct form *form, MPI_Comm handle, enum hw_coll_kind kind,
                                const void *input, const struct side *output, MPI_Op op) {
    struct comm *comm = NEED_COMM(handle);
    if (kind != HW_COLL_ALLREDUCE)
        REQUIRE_INTRA(comm);
    else if (try_allreduce(form, comm, input, output, op))
        return MPI_SUCCESS;
    struct hw_coll_call call;
    hw_coll_call_init(&call, kind);
    struct hw_reduction reduction;
    /* Rank 0 gets nothing from an exclusive scan, and need not have a buffer for it. */
    bool receives =
        kind != HW_COLL_EXCLUSIVE_SCAN || comm->team->rank || input == MPI_IN_PLACE || output->base;
    TRY(take_operands(comm, input, true, output, receives, op, &call, &reduction));
    return submit(form, comm, &call);
}

/* Each rank's share is at the start of its own buffer. */
static struct hw_buffer find_share(const struct hw_parts *parts, int rank) {
    const struct side *side = parts->context;
    return datatype_items(side->type, side->base, 0, (size_t)number_at(side->counts, rank));
}

static int add_up_shares(struct comm *comm, const struct side *output, MPI_Count *total) {
    REQUIRE(comm, output->shape == EVEN || output->counts.array, MPI_ERR_ARG, "recvcounts is NULL");
    *total = 0;
    for (int rank = 0; rank < comm->local->size; rank++) {
        MPI_Count count = output->shape == EVEN ? output->count : number_at(output->counts, rank);
        REQUIRE(comm, count >= 0, MPI_ERR_COUNT, "the count for rank %d is %lld, which is negative",
                rank, (long long)count);
        REQUIRE(comm, !__builtin_add_overflow(*total, count, total), MPI_ERR_COUNT,
                "the sum of the counts does not fit MPI_Count");
    }
    return MPI_SUCCESS;
}

static int reduce_scatter(const struct form *form, MPI_Comm handle, const void *input,
                          struct side *output, MPI_Op op) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_reduction reduction;
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_REDUCE_SCATTER);
    call.is_uneven = output->shape != EVEN;
    call.reduction = &reduction;
    MPI_Count total;
    TRY(add_up_shares(comm, output, &total));
    if (call.is_uneven)
        output->count = number_at(output->counts, comm->local->rank);
    TRY(take_buffer(comm, output, &call.receive));
    TRY(datatype_buffer(comm, is_in_place(comm, input) ? output->base : input, total,
                        output->datatype, &call.send.buffer, &output->type));
    if (!is_in_place(comm, input))
        TRY(require_apart(comm, call.send.buffer, call.receive.buffer));
    TRY(op_reduction(comm, op, output->type, &reduction));
    if (call.is_uneven)
        call.receive = (struct hw_parts){.find = find_share, .context = output};
    return submit(form, comm, &call);
}

THREE_FORMS(PMPI_Reduce_c, PMPI_Ireduce_c, PMPI_Reduce_init_c,
            (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
             int root),
            reduce(&form, comm, sendbuf, SIDE(recvbuf, count, datatype), op, root))

THREE_FORMS(PMPI_Allreduce_c, PMPI_Iallreduce_c, PMPI_Allreduce_init_c,
            (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op),
            reduce_everywhere(&form, comm, HW_COLL_ALLREDUCE, sendbuf,
                              SIDE(recvbuf, count, datatype), op))

THREE_FORMS(PMPI_Scan_c, PMPI_Iscan_c, PMPI_Scan_init_c,
            (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op),
            reduce_everywhere(&form, comm, HW_COLL_SCAN, sendbuf, SIDE(recvbuf, count, datatype),
                              op))

THREE_FORMS(PMPI_Exscan_c, PMPI_Iexscan_c, PMPI_Exscan_init_c,
            (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op),
            reduce_everywhere(&form, comm, HW_COLL_EXCLUSIVE_SCAN, sendbuf,
                              SIDE(recvbuf, count, datatype), op))

THREE_FORMS(PMPI_Reduce_scatter_block_c, PMPI_Ireduce_scatter_block_c,
            PMPI_Reduce_scatter_block_init_c,
            (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
             MPI_Op op),
            reduce_scatter(&form, comm, sendbuf, SIDE(recvbuf, recvcount, datatype), op))

THREE_FORMS(PMPI_Reduce_scatter, PMPI_Ireduce_scatter, PMPI_Reduce_scatter_init,
            (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype,
             MPI_Op op),
            reduce_scatter(&form, comm, sendbuf, SIDE_V(recvbuf, recvcounts, recvcounts, datatype),
                           op))

THREE_FORMS(PMPI_Reduce_scatter_c, PMPI_Ireduce_scatter_c, PMPI_Reduce_scatter_init_c,
            (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
             MPI_Datatype datatype, MPI_Op op),
            reduce_scatter(&form, comm, sendbuf, SIDE_V(recvbuf, recvcounts, recvcounts, datatype),
                           op))
