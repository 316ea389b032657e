/* Backtraces with function names and source lines. */
#pragma once

#include "base/compiler.h"

enum { HW_MOST_FRAMES = 64 };

/* Prints the calling thread's stack, or in a signal handler the interrupted one. It works even
 * there, with a heap that is corrupt or locked. */
void hw_backtrace_print(int fd);

/* A place in code, in terms that any process can use. All zero if it is unknown. */
struct hw_site {
    char object[248]; /* the path of a program or a library */
    uint64_t offset;
};

struct hw_site hw_site_of(const void *code);

/* Finds the call into Hawser that this thread is in, and where the program made it. */
void hw_backtrace_find_call(struct hw_site *call, struct hw_site *caller);
/* The exported name of that call, or "". It waits for any dlopen. */
const char *hw_backtrace_call_symbol(void);

/* Each is empty if the object does not say. */
struct hw_site_name {
    char function[256], line[512];
    char inlined_call[64]; /* of Hawser's headers, if that is where the site lies */
};

/* Slow: it starts a program. */
void hw_site_name(const struct hw_site *site, struct hw_site_name *name);
