#pragma once

#include "base/compiler.h"

/* When ranks outnumber cores, a round lasts until every rank of the fullest core has had a turn.
 * The scheduler seldom evens out ranks that only yield, so each moves itself to a core of its own
 * choosing from time to time. It stays free to run on the others. */
HW_COLD void hw_crowd_spread(void);
