/* A signature is what all ranks must agree on about a call. Private to src/coll. */
#pragma once

#include "coll/coll.h"

enum { HW_KIND_BITS = 4 };

struct hw_signature {
    uint32_t sequence; /* counts the team's calls */
    uint32_t what;     /* the root, and below it the kind, of the program's own call */
    size_t size;       /* for each rank; 0 where ranks may differ */
};

HW_INLINE uint32_t hw_signature_what(const struct hw_coll_call *call) {
    return (call->bridge ? 0 : (uint32_t)call->root << HW_KIND_BITS) | call->kind;
}

HW_INLINE bool hw_kind_reduces(enum hw_coll_kind kind) {
    return kind >= HW_COLL_REDUCE;
}

/* Whether some rank can end such a call before another has begun it. */
HW_INLINE bool hw_kind_may_run_ahead(enum hw_coll_kind kind) {
    return (kind > HW_COLL_BARRIER && kind < HW_COLL_ALLGATHER) || kind == HW_COLL_REDUCE ||
           kind >= HW_COLL_SCAN;
}

HW_INLINE size_t hw_signature_size(const struct hw_coll_call *call, int rank) {
    if (hw_kind_reduces(call->kind))
        return call->send.buffer.size;
    if (call->is_uneven)
        return 0;
    bool only_sends = (call->kind == HW_COLL_GATHER && rank != call->root) ||
                      (call->kind == HW_COLL_SCATTER && rank == call->root);
    return only_sends ? call->send.buffer.size : call->receive.buffer.size;
}

/* A message's tag holds the low bits of the sequence and of `what`. */
enum { HW_TAG_SEQUENCE_BITS = 8, HW_TAG_SEQUENCES = 1 << HW_TAG_SEQUENCE_BITS };

HW_INLINE int hw_signature_tag(const struct hw_signature *signature) {
    uint32_t bits =
        signature->what << HW_TAG_SEQUENCE_BITS | signature->sequence % HW_TAG_SEQUENCES;
    return (int)(bits & INT32_MAX);
}

/* These end the job, naming both calls. `rank` is the other one's, in the team. */
_Noreturn HW_COLD void hw_mismatch(const struct hw_team *team, const struct hw_signature *mine,
                                   int rank, const struct hw_signature *theirs);
_Noreturn HW_COLD void hw_mismatch_of_tag(const struct hw_team *team,
                                          const struct hw_signature *mine, int rank, int tag);
/* `caller` has made a call that `skipper` never will. */
_Noreturn HW_COLD void hw_mismatch_of_end(const struct hw_team *team, int caller,
                                          const struct hw_signature *call, int skipper);

/* Notes a wrong size in the call's fault, or else ends the job. */
HW_COLD void hw_mismatch_of_size(const struct hw_team *team, const struct hw_coll_call *call,
                                 uint32_t what, int rank, size_t expected, size_t sent);

/* What a rank sends to itself, with the check that a message gets. */
HW_INLINE void hw_copy_own_part(const struct hw_team *team, const struct hw_coll_call *call,
                                uint32_t what, struct hw_buffer to, struct hw_buffer from) {
    if (HW_UNLIKELY(to.size != from.size))
        hw_mismatch_of_size(team, call, what, team->rank, to.size, from.size);
    if (to.base != from.base || to.layout != from.layout)
        hw_buffer_copy(&to, &from, hw_min(to.size, from.size));
}
