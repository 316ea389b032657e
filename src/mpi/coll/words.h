/* The way to coll/words.h. Each function says whether it has ended the call. It takes only
 * arguments that are plainly valid, and leaves all errors to the general code that follows. */
#pragma once

#include "coll/words.h"
#include "mpi/coll/parts.h"
#include "mpi/p2p/request.h"

/* The team of two that the call runs on, or NULL. */
HW_INLINE struct hw_team *pair_for(const struct form *form, const struct comm *comm) {
    if (form->kind == PERSISTENT || comm->team->size != 2 || comm_is_inter(comm) ||
        hw_event_is_wanted(HW_EVENT_COLLECTIVE))
        return NULL;
    if (form->kind == BLOCKING)
        return comm->team;
    return form->request ? comm->nonblocking_team : NULL;
}

HW_INLINE enum hw_patience patience_of(const struct form *form) {
    return form->kind == BLOCKING ? HW_PATIENTLY : HW_BRIEFLY;
}

HW_INLINE bool note_end(const struct form *form, bool has_ended) {
    if (has_ended && form->kind == NONBLOCKING)
        *form->request = REQUEST_DONE;
    return has_ended;
}

/* The side's type, if each of its parts is a word. */
HW_INLINE const struct datatype *type_of_word(const struct side *side) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, side->datatype);
    bool is_word = datatype_is_plain_buffer(type, side->base, side->count) &&
                   hw_coll_is_word((size_t)side->count * type->size);
    return is_word ? type : NULL;
}

HW_INLINE bool try_barrier(const struct form *form, const struct comm *comm) {
    struct hw_team *pair = pair_for(form, comm);
    return pair && note_end(form, hw_word_barrier(pair, patience_of(form)));
}

HW_INLINE bool try_broadcast(const struct form *form, const struct comm *comm,
                             const struct side *data, int root) {
    struct hw_team *pair = pair_for(form, comm);
    const struct datatype *type = pair && (unsigned)root < 2 ? type_of_word(data) : NULL;
    return type && note_end(form, hw_word_broadcast(pair, (void *)data->base,
                                                    (size_t)data->count * type->size, root,
                                                    patience_of(form)));
}

HW_INLINE bool try_alltoall(const struct form *form, const struct comm *comm,
                            const struct side *send, const struct side *receive) {
    struct hw_team *pair = receive->shape == EVEN ? pair_for(form, comm) : NULL;
    if (!pair || send->datatype != receive->datatype || send->count != receive->count ||
        send->base == receive->base || !is_address(send->base))
        return false;
    const struct datatype *type = type_of_word(receive);
    return type &&
           note_end(form, hw_word_alltoall(pair, (void *)receive->base, send->base,
                                           (size_t)receive->count * type->size, patience_of(form)));
}

HW_INLINE bool try_allreduce(const struct form *form, const struct comm *comm, const void *input,
                             const struct side *output, MPI_Op op) {
    struct hw_team *pair = output->count == 1 ? pair_for(form, comm) : NULL;
    if (!pair || input == output->base)
        return false;
    const void *mine = input == MPI_IN_PLACE ? output->base : input;
    const struct datatype *type = is_address(mine) ? type_of_word(output) : NULL;
    hw_reduce_kernel *kernel = type && type->basic == type ? op_kernel(op, type) : NULL;
    return kernel && note_end(form, hw_word_allreduce(pair, (void *)output->base, mine, type->size,
                                                      kernel, patience_of(form)));
}
