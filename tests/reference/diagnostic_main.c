/* Starts a job for gasnet_diagnostic.c, and defines what gasnet_internal.h declares. */
#include "gasnet_internal.h"

#include "base/memory.h"
#include "gasnet/event.h"

enum { ITERATIONS = 200, THREADS = 4 };

struct hook gasneti_pf_debug_boolean, gasneti_pf_debug_counted;
static struct hook *const hooks[] = {&gasneti_pf_debug_boolean, &gasneti_pf_debug_counted};
static _Thread_local int hooks_running;

static enum hw_progress run_hook(struct hw_task *task) {
    struct hook *hook = HW_CONTAINER_OF(task, struct hook, task);
    if (hook->users > 0) {
        hooks_running++;
        hook->function();
        hooks_running--;
        hook->has_run = true;
    }
    return HW_IDLE;
}

/* A poll passes over a lane or a task that another thread has, so it may take several. */
void poll_until_hooks_have_run(void) {
    (gasnet_AMPoll)();
    for (size_t i = 0; i < HW_COUNT_OF(hooks) && !hooks_running; i++)
        while (hooks[i]->users > 0 && !hooks[i]->has_run)
            (gasnet_AMPoll)();
}

gasneti_eop_t *gasneti_eop_create(void) {
    struct operation *operation = gasneti_operation_begin(GASNETI_NB);
    hw_completion_add(&operation->pending[PUTS], 1);
    return operation;
}

gasneti_iop_t *gasneti_iop_register(int count, int is_get) {
    struct operation *operation = gasneti_operation_begin(GASNETI_NBI);
    hw_completion_add(&operation->pending[is_get ? GETS : PUTS], count);
    return operation;
}

void gasneti_iop_markdone(const gasneti_iop_t *operation, int count, int is_get) {
    hw_completion_add((struct hw_completion *)&operation->pending[is_get ? GETS : PUTS], -count);
    hw_wake_threads();
}

gasneti_auxseg_request_t gasneti_auxseg_dummy(gasnet_seginfo_t *order) {
    gasnett_assert_always((intptr_t)order == -1);
    gex_Client_t client;
    gex_TM_t world;
    gex_EP_t endpoint;
    gex_Segment_t segment;
    gasnet_QueryGexObjects(&client, NULL, &world, NULL);
    gasnett_assert_zeroret(gex_EP_Create(&endpoint, client, GEX_EP_CAPABILITY_RMA, 0));
    gasnett_assert_zeroret(gex_Segment_Create(&segment, client, NULL, 1, GEX_MK_HOST, 0));
    gasnett_assert_zeroret(gex_EP_BindSegment(endpoint, segment, 0));
    gasnett_assert_zeroret(gex_EP_PublishBoundSegment(world, &endpoint, 1, 0));

    gex_TM_t pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(endpoint));
    gasnet_node_t next = (gasnet_mynode() + 1) % gasnet_nodes();
    void *theirs;
    gasnett_assert_zeroret(gex_Segment_QueryBound(pair, next, &theirs, NULL, NULL));
    gex_RMA_PutBlockingVal(pair, next, theirs, next + 1, sizeof next, 0);
    gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
    gasnett_assert_uint(*(gasnet_node_t *)gex_Segment_QueryAddr(segment), ==, gasnet_mynode() + 1);
    return 0;
}

int main(int argc, char **argv) {
    gasnet_handlerentry_t *handlers;
    int handler_count;
    gasneti_diagnostic_gethandlers(&handlers, &handler_count);
    gasnett_assert_zeroret(gasnet_init(&argc, &argv));
    gasnett_assert_zeroret(gasnet_attach(handlers, handler_count, TEST_SEGSZ, 0));
    for (size_t i = 0; i < HW_COUNT_OF(hooks); i++) {
        hooks[i]->task.advance = run_hook;
        hw_task_start(hw_lane(0), &hooks[i]->task);
    }

    gasnet_seginfo_t *segments = hw_allocate_zeroed(gasnet_nodes(), sizeof *segments);
    gasnett_assert_zeroret(gasnet_getSegmentInfo(segments, (int)gasnet_nodes()));
    int errors = gasneti_run_diagnostics(ITERATIONS, THREADS, NULL, segments);
    free(segments);
    gasnet_exit(errors != 0);
}
