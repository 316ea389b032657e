/* GASNet-1, version 1.8, in terms of GASNet-EX. Its barriers are in gasnet_ex/job.h, and its
 * numbered active messages in gasnet_ex/numbered.h. */
#pragma once
#define _INCLUDED_GASNET_H

#include "gasnetex.h"

GASNETT_BEGIN_EXTERNC

#define GASNET_VERSION GASNET_SPEC_VERSION_MAJOR

typedef gex_Rank_t gasnet_node_t;
typedef gex_Token_t gasnet_token_t;
typedef gex_AM_Index_t gasnet_handler_t;
typedef gex_AM_Arg_t gasnet_handlerarg_t;
typedef gex_Event_t gasnet_handle_t;
typedef gex_RMA_Value_t gasnet_register_value_t;
typedef gex_HSL_t gasnet_hsl_t;

#define GASNET_INVALID_HANDLE GEX_EVENT_INVALID
#define SIZEOF_GASNET_REGISTER_VALUE_T SIZEOF_GEX_RMA_VALUE_T
#define GASNET_HSL_INITIALIZER GEX_HSL_INITIALIZER

typedef struct {
    gasnet_handler_t index;
    gex_AM_Fn_t fnptr;
} gasnet_handlerentry_t;

/* The core API */

GASNETT_INLINE(gasnet_init) int gasnet_init(const int *argc, char ***argv) {
    return gex_Client_Init(0, 0, 0, "LEGACY", argc, argv, GEX_FLAG_USES_GASNET1);
}

int gasnet_attach(gasnet_handlerentry_t *table, int count, uintptr_t segment_size,
                  uintptr_t heap_offset);
int gasnet_getSegmentInfo(gasnet_seginfo_t *table, int count);
void gasnet_QueryGexObjects(gex_Client_t *client, gex_EP_t *ep, gex_TM_t *tm,
                            gex_Segment_t *segment);
int gasnet_AMGetMsgSource(gasnet_token_t token, gasnet_node_t *source);

#define gasnet_mynode gex_System_QueryJobRank
#define gasnet_nodes gex_System_QueryJobSize
#define gasneti_mynode gex_System_QueryJobRank()

#define gasnet_AMMaxArgs() ((size_t)gex_AM_MaxArgs())
#define gasnet_AMMaxMedium gex_AM_LUBRequestMedium
#define gasnet_AMMaxLongRequest gex_AM_LUBRequestLong
#define gasnet_AMMaxLongReply gex_AM_LUBReplyLong

#define gasnet_hsl_init gex_HSL_Init
#define gasnet_hsl_destroy gex_HSL_Destroy
#define gasnet_hsl_lock gex_HSL_Lock
#define gasnet_hsl_unlock gex_HSL_Unlock
#define gasnet_hsl_trylock gex_HSL_Trylock

/* Handlers never interrupt. */
#define gasnet_hold_interrupts() ((void)0)
#define gasnet_resume_interrupts() ((void)0)

/* The extended API. Only a bulk put may go on reading its source after the call. */

#define gasnet_put(...) \
    ((void)gasneti_put(gasneti_world, __VA_ARGS__, GEX_EVENT_DEFER, 0, GASNETI_BLOCKING))
#define gasnet_put_bulk gasnet_put
#define gasnet_put_nb(...) gex_RMA_PutNB(gasneti_world, __VA_ARGS__, GEX_EVENT_NOW, 0)
#define gasnet_put_nb_bulk(...) gex_RMA_PutNB(gasneti_world, __VA_ARGS__, GEX_EVENT_DEFER, 0)
#define gasnet_put_nbi(...) ((void)gex_RMA_PutNBI(gasneti_world, __VA_ARGS__, GEX_EVENT_NOW, 0))
#define gasnet_put_nbi_bulk(...) \
    ((void)gex_RMA_PutNBI(gasneti_world, __VA_ARGS__, GEX_EVENT_DEFER, 0))

#define gasnet_get(...) ((void)gex_RMA_GetBlocking(gasneti_world, __VA_ARGS__, 0))
#define gasnet_get_nb(...) gex_RMA_GetNB(gasneti_world, __VA_ARGS__, 0)
#define gasnet_get_nbi(...) ((void)gex_RMA_GetNBI(gasneti_world, __VA_ARGS__, 0))
#define gasnet_get_bulk gasnet_get
#define gasnet_get_nb_bulk gasnet_get_nb
#define gasnet_get_nbi_bulk gasnet_get_nbi

#define gasnet_put_val(...) ((void)gex_RMA_PutBlockingVal(gasneti_world, __VA_ARGS__, 0))
#define gasnet_put_nb_val(...) gex_RMA_PutNBVal(gasneti_world, __VA_ARGS__, 0)
#define gasnet_put_nbi_val(...) ((void)gex_RMA_PutNBIVal(gasneti_world, __VA_ARGS__, 0))
#define gasnet_get_val(...) gex_RMA_GetBlockingVal(gasneti_world, __VA_ARGS__, 0)

typedef struct gasneti_value_get *gasnet_valget_handle_t;
gasnet_valget_handle_t gasnet_get_nb_val(gasnet_node_t node, const void *from, size_t size);
gasnet_register_value_t gasnet_wait_syncnb_valget(gasnet_valget_handle_t handle);

gex_Event_t gasneti_memset(gasnet_node_t node, void *to, int value, size_t size,
                           enum gasneti_sync sync);
#define gasnet_memset(...) ((void)gasneti_memset(__VA_ARGS__, GASNETI_BLOCKING))
#define gasnet_memset_nb(...) gasneti_memset(__VA_ARGS__, GASNETI_NB)
#define gasnet_memset_nbi(...) ((void)gasneti_memset(__VA_ARGS__, GASNETI_NBI))

#define gasnet_wait_syncnb gex_Event_Wait
#define gasnet_wait_syncnb_all(handles, count) gex_Event_WaitAll(handles, count, 0)
#define gasnet_wait_syncnb_some(handles, count) gex_Event_WaitSome(handles, count, 0)
#define gasnet_try_syncnb(handle) (gasnet_AMPoll(), gex_Event_Test(handle))
#define gasnet_try_syncnb_all(handles, count) \
    (gasnet_AMPoll(), gex_Event_TestAll(handles, count, 0))
#define gasnet_try_syncnb_some(handles, count) \
    (gasnet_AMPoll(), gex_Event_TestSome(handles, count, 0))
#define gasnet_try_syncnb_nopoll gex_Event_Test

#define gasnet_wait_syncnbi_gets() gex_NBI_Wait(GEX_EC_GET, 0)
#define gasnet_wait_syncnbi_puts() gex_NBI_Wait(GEX_EC_PUT, 0)
#define gasnet_wait_syncnbi_all() gex_NBI_Wait(GEX_EC_ALL, 0)
#define gasnet_try_syncnbi_gets() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_GET, 0))
#define gasnet_try_syncnbi_puts() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_PUT, 0))
#define gasnet_try_syncnbi_all() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_ALL, 0))

#define gasnet_begin_nbi_accessregion() gex_NBI_BeginAccessRegion(0)
#define gasnet_end_nbi_accessregion() gex_NBI_EndAccessRegion(0)

GASNETT_END_EXTERNC
