/* A run is a call that has had its turn and chosen its algorithm. Private to src/coll. */
#pragma once

#include "coll/coll.h"

/* `what` is that of the program's own call; see signature.h. */
struct hw_coll_run *hw_coll_run_begin(struct hw_team *team, const struct hw_coll_call *call,
                                      uint32_t what);
/* The run is gone once this returns HW_FINISHED. */
enum hw_progress hw_coll_run_advance(struct hw_coll_run *run);
