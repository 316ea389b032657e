/* Collectives, each a nonblocking call of the core that lives in its event. */
#include "base/memory.h"
#include "coll/words.h"
#include "gasnet/event.h"

#include <gasnet_coll.h>

static struct operation *begin(gex_TM_t tm, enum hw_coll_kind kind, gex_Rank_t root,
                               const char *call) {
    enter(call);
    core_of(tm, call);
    peer_of(tm, root, call);
    struct operation *operation = gasneti_operation_begin(GASNETI_NB);
    hw_coll_call_init(&operation->coll.call, kind);
    operation->coll.call.root = (int)root;
    return operation;
}

/* A team's calls run in order, so a barrier on either side gives GASNet-1's ALLSYNC. */
static void start(struct operation *operation, gex_TM_t tm, int syncs) {
    _Static_assert(HW_COLL_BARRIER == 0, "a zeroed call is a barrier");
    struct hw_completion *done = &operation->pending[GETS];
    if (HW_UNLIKELY(syncs & (GASNET_COLL_IN_ALLSYNC | GASNET_COLL_OUT_ALLSYNC)))
        operation->barriers = hw_allocate_zeroed(2, sizeof *operation->barriers);
    if (syncs & GASNET_COLL_IN_ALLSYNC)
        hw_coll_start(&operation->barriers[0], tm->core, done);
    hw_coll_start(&operation->coll, tm->core, done);
    if (syncs & GASNET_COLL_OUT_ALLSYNC)
        hw_coll_start(&operation->barriers[1], tm->core, done);
}

static gex_Event_t launch(struct operation *operation, gex_TM_t tm, int syncs) {
    start(operation, tm, syncs);
    return operation_end(operation, GASNETI_NB);
}

/* Whether the call may try words.h, and so end with no event. Mistakes are left to `begin`. */
HW_INLINE bool suits_words(gex_TM_t tm, gex_Flags_t flags) {
    return face.is_unchecked && tm && !tm->is_pair && tm->core->size == 2 &&
           !(flags & GEX_FLAG_SELF_SEG_OFFSET);
}

/* A client may repeat a collective until its handlers have run. */
static gex_Event_t ended_at_once(void) {
    enum { CALLS_PER_POLL = 16 };
    if (HW_UNLIKELY(++thread.short_collectives % CALLS_PER_POLL == 0))
        own_poll();
    return GEX_EVENT_INVALID;
}

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t flags) {
    if (suits_words(tm, flags) && hw_word_barrier(tm->core, HW_BRIEFLY))
        return ended_at_once();
    return launch(begin(tm, HW_COLL_BARRIER, 0, __func__), tm, 0);
}

void gex_Coll_BarrierBlocking(gex_TM_t tm, gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    own_collective(core_of(tm, __func__), &(struct hw_coll_call){.kind = HW_COLL_BARRIER});
}

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void *to, const void *from,
                                 size_t size, gex_Flags_t flags) {
    if (hw_coll_is_word(size) && root < 2 && suits_words(tm, flags)) {
        if ((int)root == tm->core->rank)
            gasneti_copy(to, from, size);
        if (hw_word_broadcast(tm->core, to, size, (int)root, HW_BRIEFLY))
            return ended_at_once();
    }
    struct operation *operation = begin(tm, HW_COLL_BROADCAST, root, __func__);
    bool is_root = (int)root == tm->core->rank;
    to = own_address(0, to, size, flags, __func__);
    from = is_root ? own_address(0, from, size, flags, __func__) : NULL;
    operation->coll.call.receive.buffer = hw_bytes(is_root ? from : to, size);
    start(operation, tm, 0);
    /* The root makes its own copy while the others take theirs. */
    if (is_root && to != from && size)
        hw_access_copy(to, from, size);
    return operation_end(operation, GASNETI_NB);
}

/* The client's function computes right = left op right, on operands that do not overlap. */
static void apply_clients(const struct hw_reduction *reduction, void *out, const void *left,
                          const void *right, size_t count) {
    gex_Coll_ReduceFn_t function = (gex_Coll_ReduceFn_t)reduction->context[0];
    size_t size = count * reduction->item_size;
    if (count == 0)
        return;
    void *saved = out == left ? hw_duplicate(left, size) : NULL;
    if (out != right)
        memcpy(out, right, size);
    function(saved ? saved : left, out, count, reduction->context[1]);
    free(saved);
}

static struct hw_reduction built_in(gex_OP_t op, gex_DT_t type, size_t item_size,
                                    const char *call) {
    static const struct {
        gex_OP_t op;
        enum hw_op core;
    } ops[] = {{GEX_OP_ADD, HW_OP_SUM},      {GEX_OP_MAX, HW_OP_MAX},     {GEX_OP_MIN, HW_OP_MIN},
               {GEX_OP_MULT, HW_OP_PRODUCT}, {GEX_OP_AND, HW_OP_BIT_AND}, {GEX_OP_OR, HW_OP_BIT_OR},
               {GEX_OP_XOR, HW_OP_BIT_XOR}};
    for (size_t i = 0; i < HW_COUNT_OF(ops); i++) {
        if (ops[i].op != op)
            continue;
        struct hw_reduction reduction = hw_reduction_of(ops[i].core, type_of(type, call));
        if (item_size != reduction.item_size)
            misuse(call, "the type has %zu bytes, not %zu", reduction.item_size, item_size);
        if (reduction.kernel)
            return reduction;
    }
    char name[HW_KIB];
    gasnett_format_op(name, op);
    misuse(call, "%s is no reduction on this type", name);
}

static gex_Event_t reduce(struct operation *operation, gex_TM_t tm, void *to, const void *from,
                          gex_DT_t type, size_t item_size, size_t count, gex_OP_t op,
                          gex_Coll_ReduceFn_t function, const void *data, gex_Flags_t flags,
                          const char *call) {
    if (op != GEX_OP_USER && op != GEX_OP_USER_NC)
        operation->reduction = built_in(op, type, item_size, call);
    else if (function && item_size)
        operation->reduction = (struct hw_reduction){.user = apply_clients,
                                                     .context = {(void *)function, (void *)data},
                                                     .item_size = item_size,
                                                     .commutative = op == GEX_OP_USER};
    else
        misuse(call, "a client's operation needs a function, and items that are not empty");
    size_t size;
    if (__builtin_mul_overflow(item_size, count, &size))
        misuse(call, "%zu items of %zu bytes exceed any memory", count, item_size);
    from = own_address(0, from, size, flags, call);
    if (operation->coll.call.kind == HW_COLL_ALLREDUCE ||
        operation->coll.call.root == tm->core->rank)
        to = own_address(0, to, size, flags, call);
    operation->coll.call.send.buffer = hw_bytes(from, size);
    operation->coll.call.receive.buffer = hw_bytes(to, size);
    operation->coll.call.reduction = &operation->reduction;
    return launch(operation, tm, 0);
}

gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *to, const void *from,
                                   gex_DT_t type, size_t item_size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, const void *data,
                                   gex_Flags_t flags) {
    return reduce(begin(tm, HW_COLL_REDUCE, root, __func__), tm, to, from, type, item_size, count,
                  op, function, data, flags, __func__);
}

gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *to, const void *from, gex_DT_t type,
                                   size_t item_size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, const void *data,
                                   gex_Flags_t flags) {
    if (count == 1 && hw_coll_is_word(item_size) && op != GEX_OP_USER && op != GEX_OP_USER_NC &&
        suits_words(tm, flags) &&
        hw_word_allreduce(tm->core, to, from, item_size,
                          built_in(op, type, item_size, __func__).kernel, HW_BRIEFLY))
        return ended_at_once();
    return reduce(begin(tm, HW_COLL_ALLREDUCE, 0, __func__), tm, to, from, type, item_size, count,
                  op, function, data, flags, __func__);
}

/* GASNet-1's. */

void gasnet_coll_init(const gasnet_image_t images[], gasnet_image_t own_image, void *functions,
                      size_t function_count, int flags) {
    GASNETT_UNUSED_ARGS4(own_image, functions, function_count, flags);
    enter(__func__);
    for (int rank = 0; images && rank < hw_job.size; rank++)
        if (images[rank] != 1)
            misuse(__func__, "rank %d has %u images, but a rank is one image", rank, images[rank]);
}

static gex_Event_t move(gex_TM_t tm, enum hw_coll_kind kind, gex_Rank_t root, void *to,
                        struct hw_parts from, int flags, const char *name) {
    struct operation *operation = begin(tm, kind, root, name);
    struct hw_coll_call *call = &operation->coll.call;
    int rank = tm->core->rank;
    call->send = from;
    call->receive = hw_parts_packed(to, from.buffer.size);
    bool is_rooted = kind == HW_COLL_SCATTER || kind == HW_COLL_GATHER;
    bool splits = kind == HW_COLL_SCATTER || kind == HW_COLL_ALLTOALL;
    call->is_in_place = (!is_rooted || rank == (int)root) &&
                        hw_part(&call->send, splits ? rank : 0).base ==
                            hw_part(&call->receive, kind == HW_COLL_SCATTER ? 0 : rank).base;
    return launch(operation, tm, flags);
}

/* The root may not copy its source before the call's turn, as it does in GASNet-EX. */
gex_Event_t gasnet_coll_broadcast_nb(gex_TM_t tm, void *to, gasnet_image_t root, const void *from,
                                     size_t size, int flags) {
    if (!(flags & (GASNET_COLL_IN_ALLSYNC | GASNET_COLL_OUT_ALLSYNC)))
        return gex_Coll_BroadcastNB(tm, root, to, from, size, 0);
    struct hw_parts same_for_all = {.buffer = hw_bytes(from, size)};
    return move(tm, HW_COLL_SCATTER, root, to, same_for_all, flags, __func__);
}

gex_Event_t gasnet_coll_scatter_nb(gex_TM_t tm, void *to, gasnet_image_t root, const void *from,
                                   size_t size, int flags) {
    return move(tm, HW_COLL_SCATTER, root, to, hw_parts_packed(from, size), flags, __func__);
}

gex_Event_t gasnet_coll_gather_nb(gex_TM_t tm, gasnet_image_t root, void *to, const void *from,
                                  size_t size, int flags) {
    return move(tm, HW_COLL_GATHER, root, to, hw_parts_packed(from, size), flags, __func__);
}

gex_Event_t gasnet_coll_gather_all_nb(gex_TM_t tm, void *to, const void *from, size_t size,
                                      int flags) {
    return move(tm, HW_COLL_ALLGATHER, 0, to, hw_parts_packed(from, size), flags, __func__);
}

gex_Event_t gasnet_coll_exchange_nb(gex_TM_t tm, void *to, const void *from, size_t size,
                                    int flags) {
    return move(tm, HW_COLL_ALLTOALL, 0, to, hw_parts_packed(from, size), flags, __func__);
}
