/* The files that GASNET_TRACEFILE and GASNET_STATSFILE name, which a job opens when it starts.
 * They take the client's own lines (category H, or U when forced) and Hawser's counters. */
#pragma once

#include "annotations.h"

GASNETT_BEGIN_EXTERNC

enum gasnett_log_ { GASNETT_TRACE_, GASNETT_STATS_ };

int gasnett_log_wants_(enum gasnett_log_ log, char category);
void gasnett_log_print_(enum gasnett_log_ log, char category, const char *format, ...)
    GASNETT_PRINTF_(3, 4);
const char *gasnett_log_mask_(enum gasnett_log_ log);
void gasnett_log_set_mask_(enum gasnett_log_ log, const char *mask);
void gasnett_log_counters_(int reset);

#define GASNETT_TRACE_ENABLED gasnett_log_wants_(GASNETT_TRACE_, 'H')
#define GASNETT_TRACE_PRINTF(...) gasnett_log_print_(GASNETT_TRACE_, 'H', __VA_ARGS__)
#define GASNETT_TRACE_PRINTF_FORCE(...) gasnett_log_print_(GASNETT_TRACE_, 'U', __VA_ARGS__)
#define GASNETT_TRACE_GETMASK() gasnett_log_mask_(GASNETT_TRACE_)
#define GASNETT_TRACE_SETMASK(mask) gasnett_log_set_mask_(GASNETT_TRACE_, mask)
#define GASNETT_STATS_PRINTF(...) gasnett_log_print_(GASNETT_STATS_, 'H', __VA_ARGS__)
#define GASNETT_STATS_PRINTF_FORCE(...) gasnett_log_print_(GASNETT_STATS_, 'U', __VA_ARGS__)
#define GASNETT_STATS_GETMASK() gasnett_log_mask_(GASNETT_STATS_)
#define GASNETT_STATS_SETMASK(mask) gasnett_log_set_mask_(GASNETT_STATS_, mask)
#define GASNETT_STATS_DUMP(reset) gasnett_log_counters_(reset)

/* These qualify traces of single operations, which Hawser does not write. */
#define GASNETT_TRACE_SETSOURCELINE(file, line) ((void)0)
#define GASNETT_TRACE_GETSOURCELINE(file, line) ((void)(*(file) = "", *(line) = 0))
#define GASNETT_TRACE_FREEZESOURCELINE() ((void)0)
#define GASNETT_TRACE_UNFREEZESOURCELINE() ((void)0)
#define GASNETT_TRACE_GET_TRACELOCAL() 0
#define GASNETT_TRACE_SET_TRACELOCAL(value) ((void)(value))

GASNETT_END_EXTERNC
