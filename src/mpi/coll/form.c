/* Nonblocking and persistent collectives, as requests. */
#include "mpi/coll/form.h"

#include "base/clock.h"
#include "mpi/p2p/request.h"
#include "report/tally.h"

struct collective {
    struct hw_coll coll;
    struct hw_team *team;
    struct hw_coll_fault fault;
    struct hw_reduction reduction;
    struct hw_neighbors neighbors;
    int listed_count;
    struct hw_buffer listed[]; /* the parts that the program gave arrays for */
};

int fault_code(const struct hw_coll_fault *fault) {
    return error_code(fault->sent > fault->expected ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME,
                      "mismatched collectives, which differ in size: this rank's call takes %zu "
                      "bytes, but the call of rank %d gave %zu",
                      fault->expected, fault->rank, fault->sent);
}

void run_observed(struct hw_team *team, const struct hw_coll_call *call) {
    hw_tally_collective(team, call);
    uint64_t start = hw_event_is_wanted_by(HW_LISTENER_TOOL, HW_EVENT_COLLECTIVE) ? hw_now() : 0;
    hw_coll_run(team, call);
    if (start)
        hw_event_announce(HW_EVENT_COLLECTIVE, call->kind, team->size, (int64_t)(hw_now() - start));
}

static int report(struct request *request, MPI_Status *status) {
    (void)status;
    const struct collective *collective = request->state;
    return collective->fault.happened ? fault_code(&collective->fault) : MPI_SUCCESS;
}

static void release(struct request *request) {
    struct collective *collective = request->state;
    hw_layout_release(collective->coll.call.send.buffer.layout);
    hw_layout_release(collective->coll.call.receive.buffer.layout);
    for (int i = 0; i < collective->listed_count; i++)
        hw_layout_release(collective->listed[i].layout);
    if (collective->coll.call.reduction)
        reduction_release(&collective->reduction);
    free(collective);
}

static void release_persistent(struct request *request) {
    struct collective *collective = request->state;
    hw_team_destroy(collective->team);
    if (collective->coll.call.bridge)
        hw_team_destroy(collective->coll.call.bridge);
    release(request);
}

static int start(struct request *request) {
    struct collective *collective = request->state;
    collective->fault.happened = false;
    if (hw_event_is_wanted(HW_EVENT_COLLECTIVE)) {
        hw_event_announce(HW_EVENT_COLLECTIVE, collective->coll.call.kind, collective->team->size,
                          0);
        hw_tally_collective(request->comm->local, &collective->coll.call);
    }
    hw_coll_start(&collective->coll, collective->team, &request->done);
    return MPI_SUCCESS;
}

static const struct request_class nonblocking = {.report = report, .release = release};
static const struct request_class persistent = {
    .report = report, .release = release_persistent, .start = start};

/* The program may free the datatypes, and another language's wrapper the arrays. */
static void keep_parts(struct collective *collective, struct hw_parts *parts, int count) {
    hw_layout_hold(parts->buffer.layout);
    if (!parts->find)
        return;
    struct hw_buffer *list = &collective->listed[collective->listed_count];
    for (int i = 0; i < count; i++) {
        list[i] = hw_part(parts, i);
        hw_layout_hold(list[i].layout);
    }
    collective->listed_count += count;
    *parts = hw_parts_listed(list);
}

static struct collective *keep_call(const struct comm *comm, const struct hw_coll_call *call) {
    int ranks = call->kind == HW_COLL_REDUCE_SCATTER ? comm->local->size : comm->team->size;
    int sends = call->neighbors ? call->neighbors->target_count : ranks;
    int receives = call->neighbors ? call->neighbors->source_count : ranks;
    size_t listed = (size_t)(call->send.find ? sends : 0) + (call->receive.find ? receives : 0);
    struct collective *collective =
        hw_allocate(sizeof *collective + listed * sizeof *collective->listed);
    struct hw_coll_call *kept = &collective->coll.call;
    *kept = *call;
    kept->fault = &collective->fault;
    collective->listed_count = 0;
    keep_parts(collective, &kept->send, sends);
    keep_parts(collective, &kept->receive, receives);
    if (call->reduction) {
        collective->reduction = *call->reduction;
        kept->reduction = &collective->reduction;
        reduction_hold(kept->reduction);
    }
    if (call->neighbors) {
        collective->neighbors = *call->neighbors;
        kept->neighbors = &collective->neighbors;
    }
    return collective;
}

/* It stays on the communicator's lane, which is where its request is waited for. */
static struct hw_team *team_beside(const struct hw_team *parent, uint64_t salt) {
    struct hw_team *team =
        hw_team_create(hw_team_id_salted(parent->id, salt), parent->group, parent->rank);
    team->is_lasting = parent->is_lasting;
    hw_lane_enter(parent->lane);
    team->name = parent->name ? hw_format("%s", parent->name) : NULL;
    hw_lane_leave(parent->lane);
    return team;
}

static struct hw_team *private_team(struct hw_team *parent) {
    return team_beside(parent, hw_team_id_next(parent, 0));
}

/* The standard wants blocking and nonblocking calls in one order. But other libraries count the two
 * apart, and programs rely on that. */
static void use_nonblocking_teams(struct collective *collective, struct comm *comm) {
    enum { SALT = 0x69636f6c };
    if (!comm->nonblocking_team) {
        comm->nonblocking_team = team_beside(comm->team, SALT);
        comm->nonblocking_local =
            comm_is_inter(comm) ? team_beside(comm->local, SALT) : comm->nonblocking_team;
    }
    collective->team = comm->nonblocking_local;
    if (collective->coll.call.bridge)
        collective->coll.call.bridge = comm->nonblocking_team;
}

int submit_request(struct form form, struct comm *comm, const struct hw_coll_call *call) {
    REQUIRE(comm, form.request, MPI_ERR_ARG, "request is NULL");
    if (form.kind == PERSISTENT && form.info != MPI_INFO_NULL)
        (void)NEED(comm, KIND_INFO, form.info);
    if (form.kind == NONBLOCKING && comm->nonblocking_local &&
        !hw_event_is_wanted(HW_EVENT_COLLECTIVE) && hw_coll_try(comm->nonblocking_local, call)) {
        *form.request = REQUEST_DONE;
        return MPI_SUCCESS;
    }
    struct request *request =
        request_create(form.kind == PERSISTENT ? &persistent : &nonblocking, comm, form.request);
    struct collective *collective = keep_call(comm, call);
    request->state = collective;
    if (form.kind == NONBLOCKING) {
        use_nonblocking_teams(collective, comm);
        return start(request);
    }

    /* Ranks may start their persistent collectives in different orders. */
    collective->team = private_team(comm->local);
    hw_coll_prepare_for_repeats(collective->team);
    if (call->bridge)
        collective->coll.call.bridge = private_team(call->bridge);
    return MPI_SUCCESS;
}
