/* Put and get. To a segment that is mapped here they are a copy, in line; the rest is a call. */
#pragma once

#include "events.h"

GASNETT_BEGIN_EXTERNC

typedef uint64_t gex_RMA_Value_t;
#define SIZEOF_GEX_RMA_VALUE_T 8

#define GASNETI_OFFSETS (GEX_FLAG_SELF_SEG_OFFSET | GEX_FLAG_PEER_SEG_OFFSET)

/* One rank's segment. */
struct gasneti_window {
    uintptr_t owner_address;
    size_t reach; /* its size less a word, so that a word takes one test; 0 until it is mapped */
    char *here;
};

/* A team and an atomic domain start with this. Its count is 0 if it is not to be used. */
struct gasneti_directory {
    const char *windows;
    intptr_t stride; /* in bytes */
    gex_Rank_t count;
};

GASNETT_INLINE(gasneti_find)
int gasneti_find(const void *owner, gex_Rank_t rank, const void *address, size_t size,
                 gex_Flags_t flags, char **here) {
    const struct gasneti_directory *directory = (const struct gasneti_directory *)owner;
    if (GASNETT_PREDICT_FALSE(rank >= directory->count ||
                              (flags & (GASNETI_OFFSETS | GEX_FLAG_RANK_IS_JOBRANK))))
        return 0;
    const void *entry = directory->windows + (intptr_t)rank * directory->stride;
    const struct gasneti_window *window = (const struct gasneti_window *)entry;
    /* Acquire pairs with the thread that filled the window in. */
    size_t reach = __atomic_load_n(&window->reach, __ATOMIC_ACQUIRE);
    size_t offset = (uintptr_t)address - window->owner_address, word = sizeof(uint64_t);
    if (GASNETT_PREDICT_FALSE(offset >= reach ||
                              (size - 1 >= word && size - word > reach - offset)))
        return 0;
    *here = window->here + offset;
    return 1;
}

/* The compiler takes the branches that a size never reaches for overruns. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#if __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#endif
/* From one to two units of up to 16 bytes. */
GASNETT_INLINE(gasneti_copy_ends)
void gasneti_copy_ends(void *to, const void *from, size_t size, size_t unit) {
    char first[16], last[16];
    memcpy(first, from, unit);
    memcpy(last, (const char *)from + size - unit, unit);
    memcpy(to, first, unit);
    memcpy((char *)to + size - unit, last, unit);
}

/* From 32 to 64 bytes. Wider variables would pass through the stack. */
GASNETT_INLINE(gasneti_copy_line) void gasneti_copy_line(void *to, const void *from, size_t size) {
    char first[16], second[16];
    memcpy(first, from, 16);
    memcpy(second, (const char *)from + 16, 16);
    if (size > 48) {
        gasneti_copy_ends((char *)to + 32, (const char *)from + 32, size - 32, 16);
    } else {
        char last[16];
        memcpy(last, (const char *)from + size - 16, 16);
        memcpy((char *)to + size - 16, last, 16);
    }
    memcpy(to, first, 16);
    memcpy((char *)to + 16, second, 16);
}

/* From here on, the library may know a faster way than memmove's. */
#define GASNETI_BULK (1 << 20)
void gasneti_copy_in_bulk(void *to, const void *from, size_t size);

/* A word moves in one store, since ranks wait for flags. The size is not 0. */
GASNETT_INLINE(gasneti_copy) void gasneti_copy(void *to, const void *from, size_t size) {
    if (size == sizeof(uint64_t))
        memmove(to, from, sizeof(uint64_t));
    else if (size > 64)
        size < GASNETI_BULK ? (void)memmove(to, from, size) : gasneti_copy_in_bulk(to, from, size);
    else if (size > 32)
        gasneti_copy_line(to, from, size);
    else if (size >= 16)
        gasneti_copy_ends(to, from, size, 16);
    else if (size > 8)
        gasneti_copy_ends(to, from, size, 8);
    else if (size > 4)
        gasneti_copy_ends(to, from, size, 4);
    else if (size == 4)
        memmove(to, from, 4);
    else if (size == 3)
        gasneti_copy_ends(to, from, size, 2);
    else if (size == 2)
        memmove(to, from, 2);
    else
        memmove(to, from, 1);
}
#pragma GCC diagnostic pop

gex_Event_t gasneti_put_anywhere(gex_TM_t tm, gex_Rank_t rank, void *to, const void *from,
                                 size_t size, gex_Event_t *local, gex_Flags_t flags,
                                 enum gasneti_sync sync);
gex_Event_t gasneti_get_anywhere(gex_TM_t tm, void *to, gex_Rank_t rank, const void *from,
                                 size_t size, gex_Flags_t flags, enum gasneti_sync sync);

/* Returns whether the far side is mapped, and so has been copied to or from. */
GASNETT_INLINE(gasneti_copy_mapped)
int gasneti_copy_mapped(int is_put, gex_TM_t tm, gex_Rank_t rank, void *to, const void *from,
                        size_t size, gex_Flags_t flags) {
    char *here;
    if (!gasneti_find(tm, rank, is_put ? to : from, size, flags, &here))
        return 0;
    gasneti_copy(is_put ? here : to, is_put ? from : here, size);
    if (!is_put) {
        gasnett_local_rmb();
        return 1;
    }
#ifdef __SANITIZE_THREAD__
    gasnett_local_wmb(); /* GCC would warn that TSan ignores the other fence */
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
    return 1;
}

GASNETT_INLINE(gasneti_put)
gex_Event_t gasneti_put(gex_TM_t tm, gex_Rank_t rank, void *to, const void *from, size_t size,
                        gex_Event_t *local, gex_Flags_t flags, enum gasneti_sync sync) {
    if (!gasneti_copy_mapped(1, tm, rank, to, from, size, flags))
        return gasneti_put_anywhere(tm, rank, to, from, size, local, flags, sync);
    gasneti_complete_locally(local);
    return GEX_EVENT_INVALID;
}

GASNETT_INLINE(gasneti_get)
gex_Event_t gasneti_get(gex_TM_t tm, void *to, gex_Rank_t rank, const void *from, size_t size,
                        gex_Flags_t flags, enum gasneti_sync sync) {
    if (!gasneti_copy_mapped(0, tm, rank, to, from, size, flags))
        return gasneti_get_anywhere(tm, to, rank, from, size, flags, sync);
    return GEX_EVENT_INVALID;
}

/* What a call that has no event returns: whether it was refused. */
GASNETT_INLINE(gasneti_refused) int gasneti_refused(gex_Event_t event) {
    return event == GEX_EVENT_NO_OP;
}

#define gex_RMA_PutBlocking(tm, rank, to, from, size, flags) \
    gasneti_refused(gasneti_put(tm, rank, to, from, size, GEX_EVENT_DEFER, flags, GASNETI_BLOCKING))
#define gex_RMA_PutNBI(...) gasneti_refused(gasneti_put(__VA_ARGS__, GASNETI_NBI))
#define gex_RMA_PutNB(...) gasneti_put(__VA_ARGS__, GASNETI_NB)
#define gex_RMA_GetBlocking(...) gasneti_refused(gasneti_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_RMA_GetNBI(...) gasneti_refused(gasneti_get(__VA_ARGS__, GASNETI_NBI))
#define gex_RMA_GetNB(...) gasneti_get(__VA_ARGS__, GASNETI_NB)

/* A value's low bytes come first, on every processor that Hawser supports. */

GASNETT_INLINE(gasneti_value_size) size_t gasneti_value_size(size_t size) {
    if (GASNETT_PREDICT_FALSE(size > sizeof(gex_RMA_Value_t)))
        gasnett_fatalerror_nopos("a put or get of a value has %zu bytes; the most is 8", size);
    return size;
}

GASNETT_INLINE(gasneti_put_value)
gex_Event_t gasneti_put_value(gex_TM_t tm, gex_Rank_t rank, void *to, gex_RMA_Value_t value,
                              size_t size, gex_Flags_t flags, enum gasneti_sync sync) {
    return gasneti_put(tm, rank, to, &value, gasneti_value_size(size), GEX_EVENT_NOW, flags, sync);
}

GASNETT_INLINE(gex_RMA_GetBlockingVal)
gex_RMA_Value_t gex_RMA_GetBlockingVal(gex_TM_t tm, gex_Rank_t rank, const void *from, size_t size,
                                       gex_Flags_t flags) {
    gex_RMA_Value_t value = 0;
    gasneti_get(tm, &value, rank, from, gasneti_value_size(size), flags, GASNETI_BLOCKING);
    return value;
}

#define gex_RMA_PutBlockingVal(...) \
    gasneti_refused(gasneti_put_value(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_RMA_PutNBIVal(...) gasneti_refused(gasneti_put_value(__VA_ARGS__, GASNETI_NBI))
#define gex_RMA_PutNBVal(...) gasneti_put_value(__VA_ARGS__, GASNETI_NB)

GASNETT_END_EXTERNC
