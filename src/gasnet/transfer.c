/* The puts and gets that gasnet_ex/transfer.h could not do in line. */
#include "gasnet/event.h"

void gasneti_copy_in_bulk(void *to, const void *from, size_t size) {
    hw_copy_in_bulk(to, from, size);
}

gex_Event_t gasneti_put_anywhere(gex_TM_t tm, gex_Rank_t rank, void *to, const void *from,
                                 size_t size, gex_Event_t *local, gex_Flags_t flags,
                                 enum gasneti_sync sync) {
    static const char call[] = "gex_RMA_Put";
    enter(call);
    gasneti_complete_locally(local);
    if (size == 0)
        return GEX_EVENT_INVALID;
    int peer = peer_of(tm, rank, call);
    from = own_address(tm->endpoint->index, from, size, flags, call);
    to = peer_address(peer, tm->remote_index, to, flags, call);
    struct hw_target *target = target_holding(peer, tm->remote_index, to, size, call);
    struct operation *operation = gasneti_operation_begin(sync);
    struct hw_access access = access_for(operation, PUTS);
    if (local != GEX_EVENT_DEFER)
        access.local = local == GEX_EVENT_NOW ? NULL : &operation->pending[SOURCES];
    hw_put(target, offset_in(target, to), from, size, access);

    gex_Event_t root = operation_end(operation, sync);
    if ((uintptr_t)local > (uintptr_t)GEX_EVENT_GROUP) {
        if (sync != GASNETI_NB)
            misuse(call, "only gex_RMA_PutNB has an event for local completion");
        *local = gex_Event_QueryLeaf(root, GEX_EC_LC);
    }
    return root;
}

gex_Event_t gasneti_get_anywhere(gex_TM_t tm, void *to, gex_Rank_t rank, const void *from,
                                 size_t size, gex_Flags_t flags, enum gasneti_sync sync) {
    static const char call[] = "gex_RMA_Get";
    enter(call);
    if (size == 0)
        return GEX_EVENT_INVALID;
    int peer = peer_of(tm, rank, call);
    to = own_address(tm->endpoint->index, to, size, flags, call);
    from = peer_address(peer, tm->remote_index, from, flags, call);
    struct hw_target *target = target_holding(peer, tm->remote_index, from, size, call);
    struct operation *operation = gasneti_operation_begin(sync);
    hw_get(target, offset_in(target, from), to, size, access_for(operation, GETS));
    return operation_end(operation, sync);
}
