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

#define gex_VIS_VectorPutBlocking(...) \
    gasneti_refused(gasneti_vector_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_VectorPutNBI(...) gasneti_refused(gasneti_vector_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_VectorPutNB(...) gasneti_vector_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_VectorGetBlocking(...) \
    gasneti_refused(gasneti_vector_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_VectorGetNBI(...) gasneti_refused(gasneti_vector_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_VectorGetNB(...) gasneti_vector_get(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_IndexedPutBlocking(...) \
    gasneti_refused(gasneti_indexed_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_IndexedPutNBI(...) gasneti_refused(gasneti_indexed_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_IndexedPutNB(...) gasneti_indexed_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_IndexedGetBlocking(...) \
    gasneti_refused(gasneti_indexed_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_IndexedGetNBI(...) gasneti_refused(gasneti_indexed_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_IndexedGetNB(...) gasneti_indexed_get(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_StridedPutBlocking(...) \
    gasneti_refused(gasneti_strided_put(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_StridedPutNBI(...) gasneti_refused(gasneti_strided_put(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_StridedPutNB(...) gasneti_strided_put(__VA_ARGS__, GASNETI_NB)
#define gex_VIS_StridedGetBlocking(...) \
    gasneti_refused(gasneti_strided_get(__VA_ARGS__, GASNETI_BLOCKING))
#define gex_VIS_StridedGetNBI(...) gasneti_refused(gasneti_strided_get(__VA_ARGS__, GASNETI_NBI))
#define gex_VIS_StridedGetNB(...) gasneti_strided_get(__VA_ARGS__, GASNETI_NB)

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
