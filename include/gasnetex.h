/* GASNet-EX, version 0.19, with the tools.
 *
 *   job.h       start and end, queries, handler-safe locks
 *   objects.h   clients, endpoints, segments and teams
 *   events.h    events, implicit operations and access regions
 *   messages.h  active messages
 *   transfer.h  put and get
 *
 * Names that start with gasneti_ or GASNETI_ serve the macros and are not for clients. */
#pragma once
#define _GASNETEX_H

#if defined(GASNET_SEQ) + defined(GASNET_PARSYNC) + defined(GASNET_PAR) != 1
#error "define one of GASNET_SEQ, GASNET_PARSYNC and GASNET_PAR, as GASNet's .mak and .pc files do"
#endif

#include "gasnet_fwd.h"
#include "gasnet_tools.h"
#include "smp-conduit/gasnet_core.h"

#include "gasnet_ex/events.h"
#include "gasnet_ex/job.h"
#include "gasnet_ex/messages.h"
#include "gasnet_ex/objects.h"
#include "gasnet_ex/transfer.h"

#define GEX_SPEC_VERSION_MAJOR 0
#define GEX_SPEC_VERSION_MINOR 19
#define GASNET_SPEC_VERSION_MAJOR 1
#define GASNET_SPEC_VERSION_MINOR 8

#define GASNET_CONFIG_STRING                                                       \
    "RELEASE=" GASNETT_RELEASE_                                                    \
    ",SPEC=0.19,CONDUIT=SMP(SMP-2.0/HAWSER-2.0),THREADMODEL=" GASNETI_THREAD_MODEL \
    ",SEGMENT=FAST,PTR=64bit,noalign,pshm," GASNETT_DEBUG_MODE_ ",hawser"

/* Launch scripts search a program's file for this. */
GASNETT_USED static const char gasneti_conduit_ident[] = "$GASNetConduitName: SMP $";
