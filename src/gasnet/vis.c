/* Vector, indexed and strided transfers. Within mapped memory most are copied on the spot.
 * Otherwise each side becomes a layout, and the core does the rest. */
#include "data/lattice.h"
#include "gasnet/event.h"
#include "gasnet/message.h"
#include "report/tally.h"

#include <gasnet_vis.h>

/* One item of a layout, which the transfer releases. Without one, there is nothing to move. */
struct side {
    const void *base;
    const struct hw_layout *layout;
};

struct order {
    bool is_put;
    gex_TM_t tm;
    gex_Rank_t rank;
    gex_Flags_t flags;
    enum gasneti_sync sync;
    const char *call;
};

/* The message that is to follow this thread's next put, if it has a handler. */
static _Thread_local struct message announcement;
int gasneti_vis_announces;

void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void *source, size_t size,
                                      gex_Flags_t flags) {
    (void)flags;
    __atomic_store_n(&gasneti_vis_announces, true, __ATOMIC_RELAXED); /* for this thread to see */
    announcement = (struct message){
        .form = MEDIUM, .header.handler = handler, .payload = source, .size = size};
}

static void announce(const struct order *order) {
    struct message message = announcement;
    announcement.header.handler = NO_HANDLER;
    send_notice(order->tm, order->rank, &message);
}

static struct hw_buffer buffer_of(struct side side) {
    return side.layout ? hw_items(side.base, 1, side.layout) : hw_bytes(NULL, 0);
}

static gex_Event_t start(const struct order *order, struct hw_buffer here, struct hw_buffer there,
                         enum gasneti_sync sync) {
    int peer = peer_of(order->tm, order->rank, order->call);
    here.base = own_address(order->tm->endpoint->index, here.base, 0, order->flags, order->call);
    there.base = peer_address(peer, order->tm->remote_index, there.base, order->flags, order->call);
    struct hw_span span = hw_buffer_span(&there);
    if (hw_tally_is_in_call())
        hw_tally_transfer(order->is_put ? HW_ONE_SIDED : HW_GETS, peer, here.size);
    struct hw_target *target = target_holding(peer, order->tm->remote_index,
                                              (void *)((uintptr_t)there.base + (uintptr_t)span.low),
                                              (size_t)span.high - (size_t)span.low, order->call);
    struct operation *operation = gasneti_operation_begin(sync);
    struct hw_access access = access_for(operation, order->is_put ? PUTS : GETS);
    if (order->is_put && (order->flags & GEX_FLAG_ENABLE_LEAF_LC))
        access.local = &operation->pending[SOURCES];
    if (order->is_put)
        hw_put_buffer(target, offset_in(target, there.base), there.layout, &here, access);
    else
        hw_get_buffer(target, offset_in(target, there.base), there.layout, &here, access);
    return operation_end(operation, sync);
}

static gex_Event_t transfer(const struct order *order, struct side to, struct side from) {
    enter(order->call);
    struct hw_buffer written = buffer_of(to), read = buffer_of(from);
    if (written.size != read.size)
        misuse(order->call, "the source has %zu bytes and the destination %zu", read.size,
               written.size);
    bool announces = order->is_put && announcement.header.handler != NO_HANDLER;
    gex_Event_t event = GEX_EVENT_INVALID;
    if (read.size)
        event = start(order, order->is_put ? read : written, order->is_put ? written : read,
                      announces ? GASNETI_BLOCKING : order->sync);
    if (announces)
        announce(order);
    hw_layout_release(to.layout);
    hw_layout_release(from.layout);
    return event;
}

/* Where these bytes of the order's segment are mapped, if nothing but a copy is wanted; or NULL. A
 * team has no directory while calls are checked or observed. */
HW_INLINE char *find_mapped(const struct order *order, const void *address, size_t size) {
    char *mapped;
    return HW_LIKELY(order->tm && announcement.header.handler == NO_HANDLER && size) &&
                   gasneti_find(order->tm, order->rank, address, size, order->flags, &mapped)
               ? mapped
               : NULL;
}

static gex_Event_t copied(void) {
    /* Orders a put before whatever announces it, and a get after. */
    atomic_thread_fence(memory_order_acq_rel);
    return GEX_EVENT_INVALID;
}

/* One side of a vector transfer, or else of an indexed one. */
struct list {
    bool is_vector;
    size_t count;
    const gex_Memvec_t *blocks;
    void *const *addresses;
    size_t size;
};

HW_INLINE struct list vector(size_t count, const gex_Memvec_t *blocks) {
    return (struct list){.is_vector = true, .count = count, .blocks = blocks};
}

HW_INLINE struct list indexed(size_t count, void *const *addresses, size_t size) {
    return (struct list){.count = size ? count : 0, .addresses = addresses, .size = size};
}

HW_INLINE gex_Memvec_t block_of(struct list list, size_t index) {
    return list.is_vector ? list.blocks[index] : (gex_Memvec_t){list.addresses[index], list.size};
}

/* Blocks are placed relative to the first that is not empty. */
static HW_NOINLINE struct side listed(struct list list) {
    const void *base = NULL;
    struct hw_layout_builder builder = {0};
    for (size_t i = 0; i < list.count; i++) {
        gex_Memvec_t block = block_of(list, i);
        if (block.gex_len == 0)
            continue;
        if (!builder.draft)
            base = block.gex_addr;
        hw_layout_add_bytes(&builder, (ptrdiff_t)((uintptr_t)block.gex_addr - (uintptr_t)base),
                            block.gex_len);
    }
    return (struct side){base, builder.draft ? hw_layout_finish(&builder, 0) : NULL};
}

/* What is left of a list. */
struct cursor {
    gex_Memvec_t block;
    size_t next;
};

HW_INLINE bool has_more(struct cursor *cursor, struct list list) {
    while (cursor->block.gex_len == 0 && cursor->next < list.count)
        cursor->block = block_of(list, cursor->next++);
    return cursor->block.gex_len;
}

HW_INLINE void copy_block(const struct order *order, char *mapped, char *local, size_t size) {
    gasneti_copy(order->is_put ? mapped : local, order->is_put ? local : mapped, size);
}

/* It may give up part of the way. The general path then starts again, or says what is wrong. */
HW_INLINE bool copy_lists(const struct order *order, struct list far, struct list near) {
    if (far.count == 0 || !find_mapped(order, block_of(far, 0).gex_addr, 1))
        return false;
    const struct hw_target *target =
        &face.targets[0][hw_team_peer(order->tm->core, (int)order->rank)];
    const uintptr_t start = target->card.address, extent = target->card.size;
    char *const base = target->base;
    struct cursor own = {0};
    for (size_t i = 0; i < far.count; i++) {
        gex_Memvec_t block = block_of(far, i);
        size_t offset = (uintptr_t)block.gex_addr - start;
        if (HW_UNLIKELY(block.gex_len == 0))
            continue;
        if (HW_UNLIKELY(offset > extent || block.gex_len > extent - offset))
            return false;
        char *mapped = base + offset;
        size_t left = block.gex_len;
        while (HW_UNLIKELY(own.block.gex_len < left)) {
            size_t size = own.block.gex_len;
            if (size)
                copy_block(order, mapped, own.block.gex_addr, size);
            mapped += size;
            left -= size;
            own.block.gex_len = 0;
            if (!has_more(&own, near))
                return false;
        }
        copy_block(order, mapped, own.block.gex_addr, left);
        own.block = (gex_Memvec_t){(char *)own.block.gex_addr + left, own.block.gex_len - left};
    }
    return !has_more(&own, near);
}

HW_INLINE gex_Event_t transfer_lists(struct order order, struct list to, struct list from) {
    struct list far = order.is_put ? to : from, near = order.is_put ? from : to;
    if (copy_lists(&order, far, near))
        return copied();
    struct order general = order; /* so that the first stays in registers */
    return transfer(&general, listed(to), listed(from));
}

/* Blocks of `size` bytes, in `counts` for each level from the innermost on. */
struct box {
    size_t size, levels;
    const size_t *counts;
    const ptrdiff_t *to_strides, *from_strides;
};

static struct side strided(const void *base, const ptrdiff_t *strides, struct box box) {
    bool is_empty = box.size == 0;
    for (size_t level = 0; !is_empty && level < box.levels; level++)
        is_empty = box.counts[level] == 0;
    if (is_empty)
        return (struct side){0};
    const struct hw_layout *layout = hw_layout_bytes(box.size);
    for (size_t level = 0; level < box.levels; level++) {
        if (box.counts[level] == 1)
            continue;
        const struct hw_layout *inner = layout;
        layout = hw_layout_repeat(inner, box.counts[level], strides[level]);
        hw_layout_release(inner);
    }
    return (struct side){base, layout};
}

enum { LONG_ROW = 16 };

/* Where a box that is worth copying row by row is mapped, or NULL. Many short rows of small
 * blocks are worth a layout. */
HW_INLINE char *find_box(const struct order *order, const void *base, const ptrdiff_t *strides,
                         const struct box *box) {
    enum { MOST_LEVELS = 8, FEW_ROWS = 100, LARGE_BLOCK = 16 };
    size_t span = box->size, rows = 1;
    if (box->size == 0 || box->levels > MOST_LEVELS)
        return NULL;
    for (size_t level = 0; level < box->levels; level++) {
        size_t count = box->counts[level], reach;
        if (count == 0 || strides[level] < 0 ||
            __builtin_mul_overflow(count - 1, strides[level], &reach) ||
            __builtin_add_overflow(span, reach, &span) ||
            (level && __builtin_mul_overflow(rows, count, &rows)))
            return NULL;
    }
    bool is_worth_it = rows <= FEW_ROWS || box->size >= LARGE_BLOCK || box->counts[0] >= LONG_ROW;
    return is_worth_it ? find_mapped(order, base, span) : NULL;
}

static void copy_sheets(char *to, const char *from, struct box box);

HW_INLINE void copy_box(char *to, const char *from, struct box box) {
    if (box.levels == 2 && box.counts[0] < LONG_ROW)
        hw_copy_sheets(
            &(struct hw_lattice){to, box.to_strides[0], box.to_strides[1], 0},
            &(struct hw_lattice){(char *)from, box.from_strides[0], box.from_strides[1], 0},
            box.size, box.counts[0], box.counts[1]);
    else if (box.levels > 1)
        copy_sheets(to, from, box);
    else if (box.levels == 0 || box.counts[0] == 1)
        gasneti_copy(to, from, box.size);
    else
        hw_copy_strided(to, box.to_strides[0], from, box.from_strides[0], box.size, box.counts[0]);
}

static HW_NOINLINE void copy_sheets(char *to, const char *from, struct box box) {
    size_t level = --box.levels;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)box.counts[level]; i++)
        copy_box(to + i * box.to_strides[level], from + i * box.from_strides[level], box);
}

HW_INLINE gex_Event_t transfer_box(struct order order, void *to, const void *from, struct box box) {
    char *mapped = order.is_put ? find_box(&order, to, box.to_strides, &box)
                                : find_box(&order, from, box.from_strides, &box);
    if (HW_LIKELY(mapped)) {
        copy_box(order.is_put ? mapped : to, order.is_put ? from : mapped, box);
        return copied();
    }
    struct order general = order;
    return transfer(&general, strided(to, box.to_strides, box),
                    strided(from, box.from_strides, box));
}

gex_Event_t gasneti_vector_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count,
                               const gex_Memvec_t to[], size_t from_count,
                               const gex_Memvec_t from[], gex_Flags_t flags,
                               enum gasneti_sync sync) {
    struct order order = {true, tm, rank, flags, sync, "gex_VIS_VectorPut"};
    return transfer_lists(order, vector(to_count, to), vector(from_count, from));
}

gex_Event_t gasneti_vector_get(gex_TM_t tm, size_t to_count, const gex_Memvec_t to[],
                               gex_Rank_t rank, size_t from_count, const gex_Memvec_t from[],
                               gex_Flags_t flags, enum gasneti_sync sync) {
    struct order order = {false, tm, rank, flags, sync, "gex_VIS_VectorGet"};
    return transfer_lists(order, vector(to_count, to), vector(from_count, from));
}

gex_Event_t gasneti_indexed_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count, void *const to[],
                                size_t to_size, size_t from_count, void *const from[],
                                size_t from_size, gex_Flags_t flags, enum gasneti_sync sync) {
    struct order order = {true, tm, rank, flags, sync, "gex_VIS_IndexedPut"};
    return transfer_lists(order, indexed(to_count, to, to_size),
                          indexed(from_count, from, from_size));
}

gex_Event_t gasneti_indexed_get(gex_TM_t tm, size_t to_count, void *const to[], size_t to_size,
                                gex_Rank_t rank, size_t from_count, void *const from[],
                                size_t from_size, gex_Flags_t flags, enum gasneti_sync sync) {
    struct order order = {false, tm, rank, flags, sync, "gex_VIS_IndexedGet"};
    return transfer_lists(order, indexed(to_count, to, to_size),
                          indexed(from_count, from, from_size));
}

gex_Event_t gasneti_strided_put(gex_TM_t tm, gex_Rank_t rank, void *to,
                                const ptrdiff_t to_strides[], const void *from,
                                const ptrdiff_t from_strides[], size_t size, const size_t counts[],
                                size_t levels, gex_Flags_t flags, enum gasneti_sync sync) {
    struct order order = {true, tm, rank, flags, sync, "gex_VIS_StridedPut"};
    return transfer_box(order, to, from,
                        (struct box){size, levels, counts, to_strides, from_strides});
}

gex_Event_t gasneti_strided_get(gex_TM_t tm, void *to, const ptrdiff_t to_strides[],
                                gex_Rank_t rank, const void *from, const ptrdiff_t from_strides[],
                                size_t size, const size_t counts[], size_t levels,
                                gex_Flags_t flags, enum gasneti_sync sync) {
    struct order order = {false, tm, rank, flags, sync, "gex_VIS_StridedGet"};
    return transfer_box(order, to, from,
                        (struct box){size, levels, counts, to_strides, from_strides});
}
