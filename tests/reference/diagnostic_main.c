/* Starts a job for gasnet_diagnostic.c, and carries its communication: see core_calls.h. */
#include "gasnet_internal.h"

#include "base/memory.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "coll/region.h"
#include "core/core.h"
#include "core/region/access.h"
#include "core/route.h"

/* No GASNet client runs in this program, so its kinds of packet are free. */
enum { ITERATIONS = 200, THREADS = 4, PACKET_KIND = HW_PACKET_GASNET };

struct operations {
    struct hw_completion pending[2];
};

struct header {
    int index;
    void *long_payload;
    size_t size;
};

struct hook gasneti_pf_debug_boolean, gasneti_pf_debug_counted;
static struct hook *const hooks[] = {&gasneti_pf_debug_boolean, &gasneti_pf_debug_counted};

static struct hw_team *world;
static struct hw_region segment, auxiliary;
static gasnet_handlerentry_t *handlers;
static struct hw_completion replies;
static _Thread_local struct operations implicit, *access_region;

int gasnet_mynode(void) {
    return world->rank;
}

int gasnet_nodes(void) {
    return world->size;
}

void barrier_of_ranks(void) {
    hw_coll_barrier(world);
}

static enum hw_progress run_hook(struct hw_task *task) {
    struct hook *hook = HW_CONTAINER_OF(task, struct hook, task);
    if (hook->users > 0) {
        hook->function();
        hook->has_run = true;
    }
    return HW_IDLE;
}

/* A poll passes over a lane or a task that another thread has, so it may take several. */
void gasnet_AMPoll(void) {
    hw_poll(world->lane);
    for (size_t i = 0; i < HW_COUNT_OF(hooks); i++)
        while (hooks[i]->users > 0 && !hooks[i]->has_run)
            hw_poll(world->lane);
}

static struct operations *current(void) {
    return access_region ? access_region : &implicit;
}

gasneti_eop_t *gasneti_eop_create(void) {
    struct operations *operation = hw_allocate_zeroed(1, sizeof *operation);
    hw_completion_init(&operation->pending[PUTS], 1);
    return operation;
}

gasneti_iop_t *gasneti_iop_register(int count, int kind) {
    hw_completion_add(&current()->pending[kind], count);
    return current();
}

void gasneti_iop_markdone(gasneti_iop_t *operations, int count, int kind) {
    hw_completion_add((struct hw_completion *)&operations->pending[kind], -count);
    hw_wake_threads();
}

static int try_completion(const struct hw_completion *completion) {
    hw_poll(world->lane);
    return hw_completion_is_done(completion) ? GASNET_OK : GASNET_ERR_NOT_READY;
}

int gasnet_try_syncnb(gasnet_handle_t handle) {
    int status = try_completion(&handle->pending[PUTS]) | try_completion(&handle->pending[GETS]);
    if (status == GASNET_OK)
        free(handle);
    return status;
}

int try_implicit(int kind) {
    return try_completion(&implicit.pending[kind]);
}

void gasnet_wait_syncnbi_all(void) {
    hw_wait(world->lane, &implicit.pending[PUTS]);
    hw_wait(world->lane, &implicit.pending[GETS]);
}

void gasnet_begin_nbi_accessregion(void) {
    access_region = hw_allocate_zeroed(1, sizeof *access_region);
}

gasnet_handle_t gasnet_end_nbi_accessregion(void) {
    gasnet_handle_t handle = access_region;
    access_region = NULL;
    return handle;
}

static void put(int rank, void *to, const void *from, size_t size, struct hw_completion *done) {
    struct hw_target *target = &segment.targets[rank];
    hw_put(target, (uintptr_t)to - target->card.address, from, size,
           (struct hw_access){world->lane, NULL, done});
}

static void get(void *to, int rank, const void *from, size_t size, struct hw_completion *done) {
    struct hw_target *target = &segment.targets[rank];
    hw_get(target, (uintptr_t)from - target->card.address, to, size,
           (struct hw_access){world->lane, done, NULL});
}

void gasnet_put(int rank, void *to, const void *from, size_t size) {
    struct hw_completion done = {0};
    put(rank, to, from, size, &done);
    hw_access_flush(world->lane, &done);
}

void gasnet_get(void *to, int rank, const void *from, size_t size) {
    get(to, rank, from, size, NULL);
}

void gasnet_put_nbi(int rank, void *to, const void *from, size_t size) {
    put(rank, to, from, size, &current()->pending[PUTS]);
}

void gasnet_get_nbi(void *to, int rank, const void *from, size_t size) {
    get(to, rank, from, size, &current()->pending[GETS]);
}

static void post(struct hw_route *route, struct header header, const void *payload) {
    hw_route_post(route, PACKET_KIND, &header, sizeof header, payload, payload ? header.size : 0);
}

/* Every request of the diagnostics has a reply, so counting those stops a flood. */
static void request(int rank, struct header header, const void *payload) {
    hw_wait(world->lane, &replies);
    hw_completion_add(&replies, 1);
    hw_lane_enter(world->lane);
    post(hw_route_to(world->lane, rank), header, payload);
    hw_lane_leave(world->lane);
}

void gasnet_AMRequestMedium0(int rank, int index, const void *payload, size_t size) {
    request(rank, (struct header){index, NULL, size}, payload);
}

void gasnet_AMRequestLong0(int rank, int index, const void *payload, size_t size, void *to) {
    gasnet_put(rank, to, payload, size);
    request(rank, (struct header){index, to, size}, NULL);
}

int gasnet_AMReplyMedium0(gasnet_token_t token, int index, const void *payload, size_t size) {
    hw_lane_enter(world->lane);
    post(token, (struct header){index, NULL, size}, payload);
    hw_lane_leave(world->lane);
    return GASNET_OK;
}

/* The table has the request's handler, and then the reply's. */
static void deliver(struct hw_link *from, const void *packet, size_t size) {
    const struct header *header = packet;
    gasnett_assert_always_uint(size, ==,
                               sizeof *header + (header->long_payload ? 0 : header->size));
    bool is_reply = header->index == handlers[1].index;
    hw_lane_step_out(world->lane);
    handlers[is_reply].handler(hw_route_of(from),
                               header->long_payload ? header->long_payload : (void *)&header[1],
                               header->size);
    hw_lane_step_in(world->lane);
    hw_completion_add(&replies, -is_reply);
}

gasneti_auxseg_request_t gasneti_auxseg_dummy(gasnet_seginfo_t *order) {
    gasnett_assert_always((intptr_t)order == -1);
    struct hw_completion done = {0};
    int next = (world->rank + 1) % world->size;
    hw_put(&auxiliary.targets[next], 0, &next, sizeof next,
           (struct hw_access){world->lane, NULL, &done});
    hw_access_flush(world->lane, &done);
    hw_coll_barrier(world);
    gasnett_assert_always_int(*(int *)auxiliary.base, ==, world->rank);
    return 0;
}

static void attach(struct hw_region *region, size_t size) {
    struct hw_refusal refusal;
    void *memory = hw_mappable_allocate(size, GASNETT_PAGESIZE, hw_job.host_ranks, &refusal);
    gasnett_assert_reason_always(memory, refusal.text);
    hw_coll_region_create(region, world, memset(memory, -1, size), size);
}

int main(void) {
    int handler_count;
    gasneti_diagnostic_gethandlers(&handlers, &handler_count);
    gasnett_assert_always_int(handler_count, ==, 2);
    hw_packet_handlers[PACKET_KIND] = deliver;
    hw_core_start(true);
    world = hw_team_create_world(hw_team_id_named("diagnostics", 0, false));
    attach(&segment, TEST_SEGSZ);
    attach(&auxiliary, GASNETT_PAGESIZE);
    for (size_t i = 0; i < HW_COUNT_OF(hooks); i++) {
        hooks[i]->task.advance = run_hook;
        hw_task_start(world->lane, &hooks[i]->task);
    }

    gasnet_seginfo_t *segments = hw_allocate_zeroed((size_t)world->size, sizeof *segments);
    for (int rank = 0; rank < world->size; rank++)
        segments[rank] = (gasnet_seginfo_t){(void *)segment.targets[rank].card.address, TEST_SEGSZ};
    int errors = gasneti_run_diagnostics(ITERATIONS, THREADS, NULL, segments);
    free(segments);

    hw_wait(world->lane, &replies);
    hw_coll_region_destroy(&auxiliary, world);
    hw_coll_region_destroy(&segment, world);
    hw_core_stop();
    return errors != 0;
}
