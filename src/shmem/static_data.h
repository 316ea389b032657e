/* The executable's global and static variables as a segment. Where it is safe they move onto shared
 * pages, at their own addresses and for good; elsewhere packets reach them. */
#pragma once

#include "base/compiler.h"

/* Whether the program has one thread. Ask before the core starts, since libraries that it loads
 * may add threads, which leave the program's variables alone. */
bool static_data_has_one_user(void);
/* Moves the variables if it can. Call it once the core runs, and before any poll. */
void static_data_share(bool has_one_user);
/* Collective: makes the segment's region. */
void static_data_start(void);

bool static_data_is_constant(const void *address, size_t size);
