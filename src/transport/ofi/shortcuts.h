/* Debian's libfabric spends 0.3 s of every process on hardware that most hosts lack. These skip
 * that work on a host with no RDMA device, where it cannot matter, and do nothing elsewhere. */
#pragma once

#include "base/compiler.h"

/* Like dlopen. The two Intel libraries that libfabric links each time the processor's clock for
 * 0.1 s as they load, so stand-ins take their place (see StandIns.cmake). */
void *hw_shortcut_open(const char *name);

/* The verbs provider of libfabric 1.x searches /proc/kallsyms twice during the first query. While
 * this is on, the library that holds `function` finds no such file. */
void hw_shortcut_hide_kernel_symbols(const void *function, bool hides);
