/* The life of a communicator, and what can be asked of one. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/group.h"
#include "mpi/comm/topology.h"
#include "mpi/p2p/request.h"

static struct hw_list world_comms = HW_LIST_EMPTY(world_comms);
static struct hw_lock lock; /* over the lists of communicators */

static struct hw_list *comms_of(struct session *session) {
    return session ? &session->comms : &world_comms;
}

static struct comm *create(const struct comm *parent, struct hw_team *team, struct hw_team *local) {
    struct comm *comm = hw_allocate(sizeof *comm);
    *comm = (struct comm){.team = team, .local = local, .session = session_hold(parent->session)};
    errhandler_inherit(&comm->object, &parent->object);
    object_create(&comm->object, KIND_COMM);
    hw_guard(&lock);
    hw_list_append(comms_of(comm->session), &comm->sibling);
    hw_unguard(&lock);
    return comm;
}

struct comm *comm_create(const struct comm *parent, struct hw_team *team) {
    return team ? create(parent, team, team) : NULL;
}

struct comm *comm_create_inter(const struct comm *parent, uint64_t id, struct hw_group *local,
                               struct hw_group *remote) {
    int rank = hw_group_rank(local, hw_job.rank);
    bool is_first_side = peer_comes_before(hw_group_peer(local, 0), hw_group_peer(remote, 0));
    uint64_t local_id = hw_team_id_salted(id, is_first_side ? SALT_FIRST_SIDE : SALT_SECOND_SIDE);
    struct comm *comm =
        create(parent, hw_team_create(id, remote, rank), hw_team_create(local_id, local, rank));
    comm->is_first_side = is_first_side;
    return comm;
}

int comm_stand_in(struct comm *parent, MPI_Errhandler errhandler) {
    REQUIRE_RUNNING();
    *parent = (struct comm){.object = {.id = ID_OF(MPI_COMM_NULL), .kind = KIND_COMM}};
    return errhandler_set(&parent->object, errhandler);
}

static void destroy_teams(struct hw_team *team, struct hw_team *local) {
    hw_coll_check_leftovers(team);
    if (local != team)
        hw_team_destroy(local);
    hw_team_destroy(team);
}

void comm_destroy_parts(struct comm *comm) {
    if (comm->nonblocking_team)
        destroy_teams(comm->nonblocking_team, comm->nonblocking_local);
    destroy_teams(comm->team, comm->local);
    topology_release(comm->topology);
    session_release(comm->session);
    info_clear(&comm->hints);
    object_destroy(&comm->object);
}

void comm_destroy(struct comm *comm) {
    comm_destroy_parts(comm);
    free(comm);
}

void annex_release(struct annex **annex) {
    if (*annex)
        (*annex)->release(*annex);
    *annex = NULL;
}

/* Its handle has ended. */
static void let_go(struct comm *comm) {
    hw_guard(&lock);
    hw_list_remove(&comm->sibling);
    hw_unguard(&lock);
    annex_release(&comm->send_buffer);
    comm_release(comm);
}

int PMPI_Comm_free(MPI_Comm *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct comm *comm = NEED_COMM(*handle);
    REQUIRE(comm, !comm->object.predefined, MPI_ERR_COMM, "%s cannot be freed",
            *handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    TRY(object_retire(&comm->object));
    let_go(comm);
    *handle = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

void comm_end_all(struct session *session) {
    requests_finish_session(session);
    HW_LIST_EACH (node, comms_of(session)) {
        struct comm *comm = HW_CONTAINER_OF(node, struct comm, sibling);
        handle_remove(KIND_COMM, comm->object.id);
        let_go(comm);
    }
}

bool comm_any_other(const struct comm *comm,
                    bool (*test)(const struct comm *other, const struct comm *comm)) {
    bool found = false;
    hw_guard(&lock);
    HW_LIST_EACH (node, comms_of(comm->session)) {
        const struct comm *other = HW_CONTAINER_OF(node, struct comm, sibling);
        found = found || (other != comm && test(other, comm));
    }
    hw_unguard(&lock);
    return found;
}

int PMPI_Comm_rank(MPI_Comm handle, int *rank) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, rank);
    *rank = comm->local->rank;
    return MPI_SUCCESS;
}

int PMPI_Comm_size(MPI_Comm handle, int *size) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, size);
    *size = comm->local->size;
    return MPI_SUCCESS;
}

int PMPI_Comm_group(MPI_Comm handle, MPI_Group *group) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, group);
    *group = group_hand_over(hw_group_retain(comm->local->group), comm->session);
    return MPI_SUCCESS;
}

int PMPI_Comm_compare(MPI_Comm handle_a, MPI_Comm handle_b, int *result) {
    struct comm *a = NEED_COMM(handle_a);
    struct comm *b = NEED(a, KIND_COMM, handle_b);
    REQUIRE_POINTER(a, result);
    int local = group_compare(a->local->group, b->local->group);
    int remote = group_compare(a->team->group, b->team->group);
    if (a == b)
        *result = MPI_IDENT;
    else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
        *result = MPI_UNEQUAL;
    else
        *result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
    return MPI_SUCCESS;
}
