/* Facts about this GASNet that clients test with the preprocessor. */
#pragma once

/* The release of GASNet whose interfaces Hawser offers. */
#define GASNET_RELEASE_VERSION_MAJOR 2025
#define GASNET_RELEASE_VERSION_MINOR 8
#define GASNET_RELEASE_VERSION_PATCH 0
#define GASNETT_RELEASE_VERSION_MAJOR GASNET_RELEASE_VERSION_MAJOR
#define GASNETT_RELEASE_VERSION_MINOR GASNET_RELEASE_VERSION_MINOR
#define GASNETT_RELEASE_VERSION_PATCH GASNET_RELEASE_VERSION_PATCH
#define GASNETT_SPEC_VERSION_MAJOR 1
#define GASNETT_SPEC_VERSION_MINOR 20

/* There is one library. A client chooses checks and threads when it compiles its own files. */
#ifdef GASNET_DEBUG
#undef GASNET_DEBUG
#undef GASNET_NDEBUG
#undef GASNET_DEBUGMALLOC
#define GASNET_DEBUG 1
#define GASNET_DEBUGMALLOC 1
#elif !defined(GASNET_NDEBUG)
#define GASNET_NDEBUG 1
#endif

#if defined(GASNETT_THREAD_SAFE) || defined(GASNET_PAR) || defined(GASNET_PARSYNC)
#undef GASNETT_THREAD_SAFE
#define GASNETT_THREAD_SAFE 1
#endif

#if defined(__aarch64__)
#define GASNETT_SYSTEM_TUPLE "aarch64-unknown-linux-gnu"
#define GASNETT_PAGESHIFT 16 /* the largest that the kernel may have chosen */
#define GASNETT_PAGESIZE 65536
#else
#define GASNETT_SYSTEM_TUPLE "x86_64-pc-linux-gnu"
#define GASNETT_PAGESHIFT 12
#define GASNETT_PAGESIZE 4096
#endif
#define GASNETT_CACHE_LINE_BYTES 128 /* processors fetch lines in pairs */
#define GASNETT_SET_AFFINITY_SUPPORT 1

/* Clients take these from GASNet's configuration, unless their own has set them. */
#ifndef HAVE_PTHREAD_H
#define HAVE_PTHREAD_H 1
#endif
#ifndef HAVE_MMAP
#define HAVE_MMAP 1
#endif
#ifndef SIZEOF_INT
#define SIZEOF_INT 4
#endif
#ifndef SIZEOF_LONG
#define SIZEOF_LONG 8
#endif
#ifndef SIZEOF_SIZE_T
#define SIZEOF_SIZE_T 8
#endif
#ifndef SIZEOF_VOID_P
#define SIZEOF_VOID_P 8
#endif
