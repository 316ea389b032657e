/* GASNet's calls in a report. observed_calls.py lists them, with the notes defined here. */
#include "gasnet/message.h"
#include "report/report.h"

#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>

/* No argument has been checked yet. */
static inline void reaches(enum hw_traffic kind, gex_TM_t tm, gex_Rank_t rank, size_t bytes) {
    if (tm && rank < (gex_Rank_t)tm->core->size)
        hw_tally_transfer(kind, hw_team_peer(tm->core, (int)rank), bytes);
}

static inline void replies(gex_Token_t token, size_t bytes) {
    hw_tally_transfer(HW_MESSAGES, token->route->link.peer, bytes);
}

static void updates(gex_AD_t ad, gex_Rank_t rank, gex_OP_t op, gex_Flags_t flags, gex_DT_t type) {
    reaches(op == GEX_OP_GET ? HW_GETS : HW_ONE_SIDED,
            flags & GEX_FLAG_RANK_IS_JOBRANK ? gasneti_world : ad->tm, rank,
            type & (GEX_DT_I32 | GEX_DT_U32 | GEX_DT_FLT) ? sizeof(uint32_t) : sizeof(uint64_t));
}

static void joins(gex_TM_t tm, enum hw_coll_kind kind, gex_Rank_t root, size_t bytes) {
    if (tm)
        hw_tally_even_collective(tm->core, kind, (int)root, bytes);
}

/* An active message is passed on with all the arguments that it could have. */
#define TAKE_ALL(count)                   \
    gex_AM_Arg_t a[MOST_ARGUMENTS] = {0}; \
    TAKE_ARGUMENTS(a, count)
#define FOUR_FROM(i) a[i], a[(i) + 1], a[(i) + 2], a[(i) + 3]
#define ALL_TAKEN FOUR_FROM(0), FOUR_FROM(4), FOUR_FROM(8), FOUR_FROM(12)

#define OBSERVED HW_OBSERVER
#include "observed.inc"
#undef OBSERVED

void observe_calls(void) {
#define OBSERVED HW_OBSERVE
#include "observed.inc"
}
