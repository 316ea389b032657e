/* OpenSHMEM's routines in a report. api/observers.py lists them, with the notes defined here. */
#include "report/report.h"
#include "shmem/collective.h"

/* No argument has been checked yet. */
static void accesses(enum hw_traffic kind, size_t bytes, int pe, shmem_ctx_t ctx) {
    const struct context *context = ctx == SHMEM_CTX_DEFAULT ? NULL : find_context(ctx);
    if (context && (unsigned)pe < (unsigned)context->team->core->size)
        pe = hw_team_peer(context->team->core, pe);
    hw_tally_transfer(kind, pe, bytes);
}

static void joins(const struct hw_team *team, enum hw_coll_kind kind, int root, size_t bytes) {
    if (team)
        hw_tally_even_collective(team, kind, root, bytes);
}

#define OBSERVED HW_OBSERVER
#include "observed.inc"
#undef OBSERVED

void observe_routines(void) { /* NOLINT(readability-function-size): a statement for each routine */
#define OBSERVED HW_OBSERVE
#include "observed.inc"
}
