/* Active messages. The calls that end in their number of arguments are in gasnet_ex/numbered.h,
 * which the build writes; each passes that number and the arguments to a function here. */
#pragma once

#include "events.h"

#include <gasnet_ex/numbered.h>

GASNETT_BEGIN_EXTERNC

typedef struct gasneti_token *gex_Token_t;
typedef uint8_t gex_AM_Index_t;
typedef int32_t gex_AM_Arg_t;

#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
typedef void (*gex_AM_Fn_t)();
#pragma GCC diagnostic pop

typedef struct {
    gex_AM_Index_t gex_index;
    gex_AM_Fn_t gex_fnptr;
    gex_Flags_t gex_flags;
    unsigned gex_nargs;
    const void *gex_cdata;
    const char *gex_name;
} gex_AM_Entry_t;

#define GEX_AM_INDEX_BASE 128

int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t *table, size_t count);

typedef struct {
    gex_Rank_t gex_srcrank;
    gex_EP_t gex_ep;
    const gex_AM_Entry_t *gex_entry;
    int gex_is_req, gex_is_long;
} gex_Token_Info_t;

typedef uint32_t gex_TI_t;
#define GEX_TI_SRCRANK (1U << 0)
#define GEX_TI_EP (1U << 1)
#define GEX_TI_ENTRY (1U << 2)
#define GEX_TI_IS_REQ (1U << 3)
#define GEX_TI_IS_LONG (1U << 4)
#define GEX_TI_ALL ((1U << 5) - 1)
#define GASNET_SUPPORTS_TI_SRCRANK 1
#define GASNET_SUPPORTS_TI_EP 1
#define GASNET_SUPPORTS_TI_ENTRY 1
#define GASNET_SUPPORTS_TI_IS_REQ 1
#define GASNET_SUPPORTS_TI_IS_LONG 1

gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t *info, gex_TI_t wanted);
size_t gasnett_format_ti(char *text, gex_TI_t mask);

/* Limits. They are the same between all ranks, for any number of arguments. */

#define gex_AM_MaxArgs() 16U
#define gex_AM_LUBRequestMedium() ((size_t)16384)
#define gex_AM_LUBRequestLong() ((size_t)1 << 30)
#define gex_AM_LUBReplyMedium gex_AM_LUBRequestMedium
#define gex_AM_LUBReplyLong gex_AM_LUBRequestLong

size_t gex_AM_MaxRequestMedium(gex_TM_t tm, gex_Rank_t rank, const gex_Event_t *local,
                               gex_Flags_t flags, unsigned count);
size_t gex_AM_MaxRequestLong(gex_TM_t tm, gex_Rank_t rank, const gex_Event_t *local,
                             gex_Flags_t flags, unsigned count);
#define gex_AM_MaxReplyMedium gex_AM_MaxRequestMedium
#define gex_AM_MaxReplyLong gex_AM_MaxRequestLong
#define gex_Token_MaxReplyMedium(token, local, flags, count) \
    ((void)(token), gex_AM_MaxReplyMedium(GEX_TM_INVALID, GEX_RANK_INVALID, local, flags, count))
#define gex_Token_MaxReplyLong(token, local, flags, count) \
    ((void)(token), gex_AM_MaxReplyLong(GEX_TM_INVALID, GEX_RANK_INVALID, local, flags, count))

/* Fixed payloads */

int gasneti_request_short(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
                          unsigned count, ...);
int gasneti_request_medium(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, const void *source,
                           size_t size, gex_Event_t *local, gex_Flags_t flags, unsigned count, ...);
int gasneti_request_long(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, const void *source,
                         size_t size, void *destination, gex_Event_t *local, gex_Flags_t flags,
                         unsigned count, ...);
int gasneti_reply_short(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
                        unsigned count, ...);
int gasneti_reply_medium(gex_Token_t token, gex_AM_Index_t handler, const void *source, size_t size,
                         gex_Event_t *local, gex_Flags_t flags, unsigned count, ...);
int gasneti_reply_long(gex_Token_t token, gex_AM_Index_t handler, const void *source, size_t size,
                       void *destination, gex_Event_t *local, gex_Flags_t flags, unsigned count,
                       ...);

/* Negotiated payloads */

typedef struct gasneti_draft *gex_AM_SrcDesc_t;
#define GEX_AM_SRCDESC_NO_OP ((gex_AM_SrcDesc_t)0)
#define GASNET_SUPPORTS_AM_COMMIT_V2 20240906L
#define GASNET_SUPPORTS_AM_CANCEL 20240418L

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                             size_t least, size_t most, gex_Event_t *local,
                                             gex_Flags_t flags, unsigned count);
gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                           size_t least, size_t most, void *destination,
                                           gex_Event_t *local, gex_Flags_t flags, unsigned count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
                                           size_t most, gex_Event_t *local, gex_Flags_t flags,
                                           unsigned count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
                                         size_t most, void *destination, gex_Event_t *local,
                                         gex_Flags_t flags, unsigned count);
void *gex_AM_SrcDescAddr(gex_AM_SrcDesc_t draft);
size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t draft);

int gasneti_commit(gex_AM_SrcDesc_t draft, gex_AM_Index_t handler, size_t size, void *destination,
                   gex_Flags_t flags, unsigned count, ...);
int gasneti_cancel(gex_AM_SrcDesc_t draft, gex_Flags_t flags);
#define gex_AM_CancelRequestMedium gasneti_cancel
#define gex_AM_CancelRequestLong gasneti_cancel
#define gex_AM_CancelReplyMedium gasneti_cancel
#define gex_AM_CancelReplyLong gasneti_cancel

GASNETT_END_EXTERNC
