/* The harness that GASNet's testtools.c of 2005 and gasnet_diagnostic.c of 2006 expect. */
#pragma once

#include <gasnet_tools.h>

static int test_errs;

/* A message is an expression that yields a function like printf. Its text goes into a frame, which
 * is itself given as a list of printf's arguments. */
static _Thread_local char test_frame[512];

GASNETT_PRINTF_(1, 2) static inline void test_set_frame(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(test_frame, sizeof test_frame, format, arguments);
    va_end(arguments);
}

GASNETT_PRINTF_(1, 2) static inline void test_print(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf(test_frame, text);
    fflush(stdout);
}

#define test_makeMsg(frame, speaks, effect) \
    ((speaks) ? ((void)(effect), test_set_frame frame) : test_set_frame("%s", ""), test_print)
#define MSG test_makeMsg(("%s\n", "%s"), 1, 0)
#define ERR test_makeMsg(("ERROR: %s (%s)\n", "%s", GASNETT_LINE_), 1, test_errs++)
#define TEST_GENERICS_WARNING() ((void)0)

#ifdef TEST_GASNET_TOOLS_ONLY
#include "tools_of_2005.h"
#else
#include "job.h"
#endif
