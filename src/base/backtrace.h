/* Backtraces with function names and source lines. */
#pragma once

#include "base/compiler.h"

enum { HW_MOST_FRAMES = 64 };

/* Prints the calling thread's stack, or in a signal handler the interrupted one. It works even
 * there, with a heap that is corrupt or locked. */
void hw_backtrace_print(int fd);

/* Prints up to HW_MOST_FRAMES code addresses in the same way, one to a line. */
void hw_backtrace_print_addresses(int fd, void *const *addresses, int count);
