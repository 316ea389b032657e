/* The conduit. It is called smp, a name that clients know, though it also spans nodes. */
#pragma once

/* Some clients conclude from these that all ranks share memory: see docs/gasnet.md. */
#ifndef HAWSER_GASNET_SPANS_NODES
#define GASNET_CONDUIT_SMP 1
#define GASNET_SMP_CONDUIT 1
#endif
#define GASNET_CONDUIT_NAME SMP
#define GASNET_CONDUIT_NAME_STR "SMP"
#define GASNET_CORE_NAME SMP
#define GASNET_CORE_NAME_STR "SMP"
#define GASNET_CORE_VERSION 2.0
#define GASNET_CORE_VERSION_STR "2.0"
#define GASNET_EXTENDED_NAME HAWSER
#define GASNET_EXTENDED_NAME_STR "HAWSER"
#define GASNET_EXTENDED_VERSION 2.0
#define GASNET_EXTENDED_VERSION_STR "2.0"

#define GASNET_PSHM 1
#define GASNET_SEGMENT_FAST 1
#define GASNET_ALIGNED_SEGMENTS 0
#define GASNET_HIDDEN_AM_CONCURRENCY_LEVEL 0
#define GASNET_MAXNODES 0x7fffffff
#define GASNET_MAXEPS 33
