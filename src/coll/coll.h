/* Collectives over a team.
 *
 *   hw_coll_call   what one rank asks for; the same for the blocking and the nonblocking form
 *   hw_parts       a buffer, or one buffer for each rank
 *   hw_coll        a nonblocking call that is under way
 *
 * Every member makes the same calls on a team in the same order, and they run in that order. Calls
 * that may start in any order, such as persistent ones, each take a team of their own from
 * hw_coll_duplicate. A rank's buffers are touched only between its own call's start and end. */
#pragma once

#include "core/team.h"
#include "data/buffer.h"
#include "data/reduce.h"

/* Beside each: what it reads and what it writes. "Parts" has one for each rank. */
enum hw_coll_kind {
    HW_COLL_BARRIER,
    HW_COLL_BROADCAST,      /* `receive` at the root; `receive` elsewhere */
    HW_COLL_GATHER,         /* `send`; parts of `receive` at the root */
    HW_COLL_SCATTER,        /* parts of `send` at the root; `receive` */
    HW_COLL_ALLGATHER,      /* `send`; parts of `receive` */
    HW_COLL_ALLTOALL,       /* parts of `send`; parts of `receive` */
    HW_COLL_NEIGHBORS,      /* a part of `send` per target; a part of `receive` per source */
    HW_COLL_REDUCE,         /* `send`; `receive` at the root */
    HW_COLL_ALLREDUCE,      /* `send`; `receive` */
    HW_COLL_REDUCE_SCATTER, /* `send`, cut by the sizes of the parts of `receive`; the own part */
    HW_COLL_SCAN,           /* `send`; `receive` */
    HW_COLL_EXCLUSIVE_SCAN, /* `send`; `receive`, except at rank 0 */
    HW_COLL_KINDS
};

/* Part i is `buffer` moved by i strides, unless `find` is set. */
struct hw_parts {
    struct hw_buffer buffer;
    ptrdiff_t stride;
    struct hw_buffer (*find)(const struct hw_parts *parts, int index);
    const void *context; /* for `find` */
};

/* Several edges between two ranks pair up in the order listed. A negative rank is skipped. */
struct hw_neighbors {
    const int *sources, *targets;
    int source_count, target_count;
    bool is_grid; /* each rank's sources are its targets, and edge i is edge i ^ 1 over there */
};

/* Data whose size was not the expected one. What did not fit was dropped. */
struct hw_coll_fault {
    bool happened;
    int rank; /* the sender's, in its job */
    size_t expected, sent;
};

/* Roots of a call across a bridge, for the side that has the root. */
enum { HW_ROOT_HERE = -1, HW_ROOT_BESIDE = -2 };

struct hw_coll_call {
    enum hw_coll_kind kind;
    int root;       /* 0 if the kind has none */
    bool is_uneven; /* parts may differ in size; every rank says the same */
    /* This rank's input already lies where its output goes. Gather, allgather and alltoall then
     * ignore `send`, and scatter ignores `receive`. Reductions need no flag: their `send` and
     * `receive` may start at the same address. */
    bool is_in_place;
    struct hw_parts send, receive;
    const struct hw_reduction *reduction;
    const struct hw_neighbors *neighbors;
    /* If set, data goes between the team and the other side of this bridge, as in MPI's
     * intercommunicators. Parts and roots then count the other side's ranks. */
    struct hw_team *bridge;
    /* If set, a wrong size is noted here where the call can still end. Else it ends the job. */
    struct hw_coll_fault *fault;
};

struct hw_coll {
    struct hw_coll_call call;

    struct hw_team *team;
    struct hw_task task;
    struct hw_list queued;
    struct hw_coll_run *run;
    unsigned pair_polls; /* left before the general code takes over; see pair.h */
};

void hw_coll_run(struct hw_team *team, const struct hw_coll_call *call);

/* Starts `coll->call`, which is all that the caller fills in, and adds one to `done` until it has
 * ended. Till then the team, `coll` and all that the call points to stay in place. Wait on the
 * team's lane. */
void hw_coll_start(struct hw_coll *coll, struct hw_team *team, struct hw_completion *done);

/* Gets a short call on its way before the caller has set up a hw_coll, and says if that has already
 * ended it. If not, hw_coll_start must follow, with an equal call. */
bool hw_coll_try(struct hw_team *team, const struct hw_coll_call *call);

/* A call with nothing else set. For hot paths: an initializer clears in wide stores that straddle
 * fields, and a load of such a field waits for all earlier stores, even one that crosses cores. */
HW_INLINE void hw_coll_call_init(struct hw_coll_call *call, enum hw_coll_kind kind) {
    call->kind = kind;
    call->root = 0;
    call->is_uneven = false;
    call->is_in_place = false;
    call->send = (struct hw_parts){0};
    call->receive = (struct hw_parts){0};
    call->reduction = NULL;
    call->neighbors = NULL;
    call->bridge = NULL;
    call->fault = NULL;
}

/* Field by field: a copy of the struct would likewise wait for the stores that built it. */
HW_INLINE void hw_parts_set(struct hw_parts *parts, struct hw_buffer buffer) {
    parts->buffer.base = buffer.base;
    parts->buffer.size = buffer.size;
    parts->buffer.layout = buffer.layout;
}

HW_INLINE struct hw_buffer hw_part(const struct hw_parts *parts, int index) {
    if (parts->find)
        return parts->find(parts, index);
    struct hw_buffer part = parts->buffer;
    part.base = (char *)((uintptr_t)part.base + (uintptr_t)(index * parts->stride));
    return part;
}

/* Plain parts of `size` bytes, side by side. */
HW_INLINE struct hw_parts hw_parts_packed(const void *base, size_t size) {
    return (struct hw_parts){.buffer = hw_bytes(base, size), .stride = (ptrdiff_t)size};
}

/* Parts that an array lists. */
struct hw_parts hw_parts_listed(const struct hw_buffer *list);

/* Short forms of blocking calls on plain bytes. Sizes are per rank, and `count` is in items. */
void hw_coll_barrier(struct hw_team *team);
void hw_coll_broadcast(struct hw_team *team, void *data, size_t size, int root);
void hw_coll_allgather(struct hw_team *team, void *all, const void *mine, size_t size);
void hw_coll_allreduce(struct hw_team *team, void *result, const void *mine, size_t count,
                       enum hw_op op, enum hw_type type);

/* Before a team's first call, on every member: that call sets up all that makes later ones quick.
 */
void hw_coll_prepare_for_repeats(struct hw_team *team);

/* Whether this rank has no nonblocking call under way on the team. */
bool hw_coll_is_idle(const struct hw_team *team);
/* Ends the job if some rank is known to have made a call that this one did not, as when two each
 * were the root. For a team that is about to go, and whose id will not be used again. */
void hw_coll_check_leftovers(struct hw_team *team);

/* The rest make teams. */

/* Collective, but without communication: a team with the same members. */
struct hw_team *hw_coll_duplicate(struct hw_team *parent);

/* Blocking. Members with one color form a team, ordered by key and then by rank in the parent.
 * A negative color gives NULL. */
struct hw_team *hw_coll_split(struct hw_team *parent, int color, int key);

/* Blocking, over the group alone, in which the caller has this rank: a team id that is new and
 * the same for all. `meeting` is any team id that they all compute alike and that no team has,
 * such as hw_team_id_salted(parent->id, tag) or hw_team_id_named(...). It may be used again, but
 * not by two threads at once for the same group. */
uint64_t hw_coll_agree_on_id(uint64_t meeting, struct hw_group *group, int rank);
