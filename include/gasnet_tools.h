/* The GASNet tools, version 1.20: utilities that need no job and no other header.
 *
 *   annotations.h  hints to the compiler        errors.h       assertions, messages, backtraces
 *   atomics.h      atomics and fences           environment.h  variables and their values
 *   threads.h      locks and thread keys        system.h       timers, host facts, signals
 *   memory.h       the checking heap, checksums trace.h        the trace and statistics files
 *
 * Names that end in an underscore serve the macros and are not for clients. */
#pragma once

#include "gasnet_config.h"
#include "gasnet_portable_platform.h"

/* Clients count on these. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gasnet_tools/annotations.h"
#include "gasnet_tools/atomics.h"
#include "gasnet_tools/environment.h"
#include "gasnet_tools/errors.h"
#include "gasnet_tools/memory.h"
#include "gasnet_tools/synonyms.h"
#include "gasnet_tools/system.h"
#include "gasnet_tools/threads.h"
#include "gasnet_tools/trace.h"

#ifdef GASNETT_THREAD_SAFE
#define GASNETT_THREAD_MODEL_ "PAR"
#else
#define GASNETT_THREAD_MODEL_ "SEQ"
#endif
#ifdef GASNET_DEBUG
#define GASNETT_DEBUG_MODE_ "debug"
#else
#define GASNETT_DEBUG_MODE_ "nodebug"
#endif

#define GASNETT_DOTTED_(major, minor) _STRINGIFY(major) "." _STRINGIFY(minor)
#define GASNETT_SPEC_ GASNETT_DOTTED_(GASNETT_SPEC_VERSION_MAJOR, GASNETT_SPEC_VERSION_MINOR)
#define GASNETT_RELEASE_                                                        \
    GASNETT_DOTTED_(GASNET_RELEASE_VERSION_MAJOR, GASNET_RELEASE_VERSION_MINOR) \
    "." _STRINGIFY(GASNET_RELEASE_VERSION_PATCH)
#define GASNETT_CONFIG_STRING                                                            \
    "RELEASE=" GASNETT_RELEASE_ ",SPEC=" GASNETT_SPEC_ ",PTR=64bit," GASNETT_DEBUG_MODE_ \
    "," GASNETT_THREAD_MODEL_ ",hawser"
