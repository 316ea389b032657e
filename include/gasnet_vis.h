/* Vector, indexed and strided puts and gets, in GASNet-EX's form and in GASNet-1's. */
#pragma once

#include "gasnetex.h"

GASNETT_BEGIN_EXTERNC

gex_Event_t gasneti_vector_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count,
                               const gex_Memvec_t to[], size_t from_count,
                               const gex_Memvec_t from[], gex_Flags_t flags,
                               enum gasneti_sync sync);
gex_Event_t gasneti_vector_get(gex_TM_t tm, size_t to_count, const gex_Memvec_t to[],
                               gex_Rank_t rank, size_t from_count, const gex_Memvec_t from[],
                               gex_Flags_t flags, enum gasneti_sync sync);
gex_Event_t gasneti_indexed_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count, void *const to[],
                                size_t to_size, size_t from_count, void *const from[],
                                size_t from_size, gex_Flags_t flags, enum gasneti_sync sync);
gex_Event_t gasneti_indexed_get(gex_TM_t tm, size_t to_count, void *const to[], size_t to_size,
                                gex_Rank_t rank, size_t from_count, void *const from[],
                                size_t from_size, gex_Flags_t flags, enum gasneti_sync sync);
gex_Event_t gasneti_strided_put(gex_TM_t tm, gex_Rank_t rank, void *to,
                                const ptrdiff_t to_strides[], const void *from,
                                const ptrdiff_t from_strides[], size_t size, const size_t counts[],
                                size_t levels, gex_Flags_t flags, enum gasneti_sync sync);
gex_Event_t gasneti_strided_get(gex_TM_t tm, void *to, const ptrdiff_t to_strides[],
                                gex_Rank_t rank, const void *from, const ptrdiff_t from_strides[],
                                size_t size, const size_t counts[], size_t levels,
                                gex_Flags_t flags, enum gasneti_sync sync);

/* A few blocks of a mapped segment, to or from one block here, are copied in line. If that fails on
 * the way, the library starts again. */

extern int gasneti_vis_announces; /* some thread has set a peer completion handler */

GASNETT_INLINE(gasneti_vis_is_few) int gasneti_vis_is_few(gex_TM_t tm, size_t far_count) {
    return tm && far_count - 1 < 16 && !__atomic_load_n(&gasneti_vis_announces, __ATOMIC_RELAXED);
}

/* GCC takes the turns that a count never reaches for overruns. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
/* The far blocks are at `addresses` if they have a size for all, and else are `blocks`. */
GASNETT_INLINE(gasneti_vis_copy_few)
int gasneti_vis_copy_few(int is_put, gex_TM_t tm, gex_Rank_t rank, size_t count,
                         const gex_Memvec_t blocks[], void *const addresses[], size_t size_of_all,
                         void *local, size_t left, gex_Flags_t flags) {
    char *here = (char *)local;
    size_t i;
    if (!gasneti_vis_is_few(tm, count))
        return 0;
    for (i = 0; i < count; i++) {
        void *there = size_of_all ? addresses[i] : blocks[i].gex_addr;
        size_t size = size_of_all ? size_of_all : blocks[i].gex_len;
        if (size > left || !gasneti_copy_mapped(is_put, tm, rank, is_put ? there : here,
                                                is_put ? here : there, size, flags))
            return 0;
        here += size;
        left -= size;
    }
    return left == 0;
}
#pragma GCC diagnostic pop

GASNETT_INLINE(gasneti_vis_is_block)
int gasneti_vis_is_block(gex_TM_t tm, size_t size, const size_t counts[], size_t levels) {
    return size && (levels == 0 || (levels == 1 && counts[0] == 1)) && gasneti_vis_is_few(tm, 1);
}

GASNETT_INLINE(gasneti_vis_vector_put)
gex_Event_t gasneti_vis_vector_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count,
                                   const gex_Memvec_t to[], size_t from_count,
                                   const gex_Memvec_t from[], gex_Flags_t flags,
                                   enum gasneti_sync sync) {
    if (from_count == 1 && gasneti_vis_copy_few(1, tm, rank, to_count, to, NULL, 0, from->gex_addr,
                                                from->gex_len, flags))
        return GEX_EVENT_INVALID;
    return gasneti_vector_put(tm, rank, to_count, to, from_count, from, flags, sync);
}

GASNETT_INLINE(gasneti_vis_vector_get)
gex_Event_t gasneti_vis_vector_get(gex_TM_t tm, size_t to_count, const gex_Memvec_t to[],
                                   gex_Rank_t rank, size_t from_count, const gex_Memvec_t from[],
                                   gex_Flags_t flags, enum gasneti_sync sync) {
    if (to_count == 1 && gasneti_vis_copy_few(0, tm, rank, from_count, from, NULL, 0, to->gex_addr,
                                              to->gex_len, flags))
        return GEX_EVENT_INVALID;
    return gasneti_vector_get(tm, to_count, to, rank, from_count, from, flags, sync);
}

GASNETT_INLINE(gasneti_vis_indexed_put)
gex_Event_t gasneti_vis_indexed_put(gex_TM_t tm, gex_Rank_t rank, size_t to_count, void *const to[],
                                    size_t to_size, size_t from_count, void *const from[],
                                    size_t from_size, gex_Flags_t flags, enum gasneti_sync sync) {
    if (from_count == 1 && from_size && to_size &&
        gasneti_vis_copy_few(1, tm, rank, to_count, NULL, to, to_size, *from, from_size, flags))
        return GEX_EVENT_INVALID;
    return gasneti_indexed_put(tm, rank, to_count, to, to_size, from_count, from, from_size, flags,
                               sync);
}

GASNETT_INLINE(gasneti_vis_indexed_get)
gex_Event_t gasneti_vis_indexed_get(gex_TM_t tm, size_t to_count, void *const to[], size_t to_size,
                                    gex_Rank_t rank, size_t from_count, void *const from[],
                                    size_t from_size, gex_Flags_t flags, enum gasneti_sync sync) {
    if (to_count == 1 && to_size && from_size &&
        gasneti_vis_copy_few(0, tm, rank, from_count, NULL, from, from_size, *to, to_size, flags))
        return GEX_EVENT_INVALID;
    return gasneti_indexed_get(tm, to_count, to, to_size, rank, from_count, from, from_size, flags,
                               sync);
}

GASNETT_INLINE(gasneti_vis_strided_put)
gex_Event_t gasneti_vis_strided_put(gex_TM_t tm, gex_Rank_t rank, void *to,
                                    const ptrdiff_t to_strides[], const void *from,
                                    const ptrdiff_t from_strides[], size_t size,
                                    const size_t counts[], size_t levels, gex_Flags_t flags,
                                    enum gasneti_sync sync) {
    if (gasneti_vis_is_block(tm, size, counts, levels) &&
        gasneti_copy_mapped(1, tm, rank, to, from, size, flags))
        return GEX_EVENT_INVALID;
    return gasneti_strided_put(tm, rank, to, to_strides, from, from_strides, size, counts, levels,
                               flags, sync);
}

GASNETT_INLINE(gasneti_vis_strided_get)
gex_Event_t gasneti_vis_strided_get(gex_TM_t tm, void *to, const ptrdiff_t to_strides[],
                                    gex_Rank_t rank, const void *from,
                                    const ptrdiff_t from_strides[], size_t size,
                                    const size_t counts[], size_t levels, gex_Flags_t flags,
                                    enum gasneti_sync sync) {
    if (gasneti_vis_is_block(tm, size, counts, levels) &&
        gasneti_copy_mapped(0, tm, rank, to, from, size, flags))
        return GEX_EVENT_INVALID;
    return gasneti_strided_get(tm, to, to_strides, rank, from, from_strides, size, counts, levels,
                               flags, sync);
}

#define gex_VIS_VectorPutBlocking(...) \
    gasneti_refused(gasneti_vis_vector_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_VectorPutNBI(...) gasneti_refused(gasneti_vis_vector_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_VectorPutNB(...) gasneti_vis_vector_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_VectorGetBlocking(...) \
    gasneti_refused(gasneti_vis_vector_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_VectorGetNBI(...) gasneti_refused(gasneti_vis_vector_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_VectorGetNB(...) gasneti_vis_vector_get(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_IndexedPutBlocking(...) \
    gasneti_refused(gasneti_vis_indexed_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_IndexedPutNBI(...) \
    gasneti_refused(gasneti_vis_indexed_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_IndexedPutNB(...) gasneti_vis_indexed_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_IndexedGetBlocking(...) \
    gasneti_refused(gasneti_vis_indexed_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_IndexedGetNBI(...) \
    gasneti_refused(gasneti_vis_indexed_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_IndexedGetNB(...) gasneti_vis_indexed_get(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_StridedPutBlocking(...) \
    gasneti_refused(gasneti_vis_strided_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_StridedPutNBI(...) \
    gasneti_refused(gasneti_vis_strided_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_StridedPutNB(...) gasneti_vis_strided_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_StridedGetBlocking(...) \
    gasneti_refused(gasneti_vis_strided_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_StridedGetNBI(...) \
    gasneti_refused(gasneti_vis_strided_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_StridedGetNB(...) gasneti_vis_strided_get(__VA_ARGS__, GASNETI_NB)

#define GEX_VIS_MAX_PEERCOMPLETION gex_AM_LUBReplyMedium()
void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void *source, size_t size,
                                      gex_Flags_t flags);

/* Arguments as text, in a buffer of the size that the twin function returns. */
size_t gasnett_format_memveclist_bufsz(size_t count);
void gasnett_format_memveclist(char *text, size_t count, const gex_Memvec_t list[]);
size_t gasnett_format_addrlist_bufsz(size_t count);
void gasnett_format_addrlist(char *text, size_t count, void *const list[], size_t size);
size_t gasnett_format_putsgets_bufsz(size_t levels);
/* Returns the bytes that the transfer moves. `statistics` is not used. */
size_t gasnett_format_putsgets(char *text, void *statistics, gex_TM_t tm, gex_Rank_t rank,
                               const void *to, const ptrdiff_t to_strides[], const void *from,
                               const ptrdiff_t from_strides[], size_t size, const size_t counts[],
                               size_t levels);

/* GASNet-1. Its strided calls have the size of a block as the first of the counts. */

gex_Event_t gasneti_putv(gex_Rank_t node, size_t to_count, const gasnet_memvec_t to[],
                         size_t from_count, const gasnet_memvec_t from[], enum gasneti_sync sync);
gex_Event_t gasneti_getv(size_t to_count, const gasnet_memvec_t to[], gex_Rank_t node,
                         size_t from_count, const gasnet_memvec_t from[], enum gasneti_sync sync);
gex_Event_t gasneti_puts(gex_Rank_t node, void *to, const size_t to_strides[], const void *from,
                         const size_t from_strides[], const size_t counts[], size_t levels,
                         enum gasneti_sync sync);
gex_Event_t gasneti_gets(void *to, const size_t to_strides[], gex_Rank_t node, const void *from,
                         const size_t from_strides[], const size_t counts[], size_t levels,
                         enum gasneti_sync sync);

#define gasnet_putv_bulk(...) ((void)gasneti_putv(__VA_ARGS__, GASNETI_BLOCKING))
#define gasnet_putv_nbi_bulk(...) ((void)gasneti_putv(__VA_ARGS__, GASNETI_NBI))
#define gasnet_putv_nb_bulk(...) gasneti_putv(__VA_ARGS__, GASNETI_NB)
#define gasnet_getv_bulk(...) ((void)gasneti_getv(__VA_ARGS__, GASNETI_BLOCKING))
#define gasnet_getv_nbi_bulk(...) ((void)gasneti_getv(__VA_ARGS__, GASNETI_NBI))
#define gasnet_getv_nb_bulk(...) gasneti_getv(__VA_ARGS__, GASNETI_NB)
#define gasnet_puti_bulk(...) \
    ((void)gasneti_indexed_put(gasneti_world, __VA_ARGS__, 0, GASNETI_BLOCKING))
#define gasnet_puti_nbi_bulk(...) \
    ((void)gasneti_indexed_put(gasneti_world, __VA_ARGS__, 0, GASNETI_NBI))
#define gasnet_puti_nb_bulk(...) gasneti_indexed_put(gasneti_world, __VA_ARGS__, 0, GASNETI_NB)
#define gasnet_geti_bulk(...) \
    ((void)gasneti_indexed_get(gasneti_world, __VA_ARGS__, 0, GASNETI_BLOCKING))
#define gasnet_geti_nbi_bulk(...) \
    ((void)gasneti_indexed_get(gasneti_world, __VA_ARGS__, 0, GASNETI_NBI))
#define gasnet_geti_nb_bulk(...) gasneti_indexed_get(gasneti_world, __VA_ARGS__, 0, GASNETI_NB)
#define gasnet_puts_bulk(...) ((void)gasneti_puts(__VA_ARGS__, GASNETI_BLOCKING))
#define gasnet_puts_nbi_bulk(...) ((void)gasneti_puts(__VA_ARGS__, GASNETI_NBI))
#define gasnet_puts_nb_bulk(...) gasneti_puts(__VA_ARGS__, GASNETI_NB)
#define gasnet_gets_bulk(...) ((void)gasneti_gets(__VA_ARGS__, GASNETI_BLOCKING))
#define gasnet_gets_nbi_bulk(...) ((void)gasneti_gets(__VA_ARGS__, GASNETI_NBI))
#define gasnet_gets_nb_bulk(...) gasneti_gets(__VA_ARGS__, GASNETI_NB)

GASNETT_END_EXTERNC
