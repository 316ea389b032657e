/* Only compiled, as C and as C++. */
#include <gasnet.h>
#include <gasnet_coll.h>
#include <gasnet_mk.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>

int use_the_macros(gex_TM_t tm, gex_AD_t ad, void *far, size_t size);

int use_the_macros(gex_TM_t tm, gex_AD_t ad, void *far, size_t size) {
    char byte = 0;
    int32_t count = 0;
    gex_RMA_GetBlocking(tm, &byte, 0, far, size, 0);
    gex_RMA_PutNBI(tm, 0, far, &byte, size, GEX_EVENT_NOW, 0);
    gasnet_put_val(0, far, 1, size);
    gex_Event_Wait(gex_AD_OpNB_I32(ad, &count, 0, far, GEX_OP_FADD, 1, 0, 0));
    gex_AM_RequestShort(tm, 0, GEX_AM_INDEX_BASE, 0);
    gex_AM_RequestMedium(tm, 0, GEX_AM_INDEX_BASE, &byte, 1, GEX_EVENT_NOW, 0, size, count);
    GASNET_BLOCKUNTIL(gasnet_try_syncnbi_all() == GASNET_OK);
    return count;
}
