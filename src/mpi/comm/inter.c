/* Intercommunicators. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/group.h"
#include "mpi/dynamic/dynamic.h"
#include "transport/peer.h"

static struct hw_team *join_sides(struct comm *comm, bool local_first) {
    struct hw_group *local = comm->local->group, *remote = comm->team->group;
    struct hw_group *both = local_first ? group_unite(local, remote) : group_unite(remote, local);
    int rank = comm->local->rank + (local_first ? 0 : remote->size);
    struct hw_team *team = hw_team_create(hw_team_id_next(comm->team, 0), both, rank);
    hw_group_release(both);
    return team;
}

struct hw_team *comm_join_sides(struct comm *comm) {
    return comm_is_inter(comm) ? join_sides(comm, comm->is_first_side)
                               : hw_coll_duplicate(comm->team);
}

struct comm *comm_create_part(struct comm *parent, struct hw_team *part) {
    if (!part || !comm_is_inter(parent))
        return comm_create(parent, part);
    struct hw_group *local = group_filter(part->group, parent->local->group, true);
    struct hw_group *remote = group_filter(part->group, parent->local->group, false);
    uint64_t id = hw_team_id_salted(part->id, SALT_BRIDGE);
    struct comm *comm = remote->size ? comm_create_inter(parent, id, local, remote) : NULL;
    hw_group_release(local);
    hw_group_release(remote);
    hw_team_destroy(part);
    return comm;
}

/* What a leader learns from the other, and tells its side. */
struct introduction {
    uint64_t id;
    int size;   /* of the other side */
    int leader; /* its rank there */
    struct hw_peer_name *members;
};

/* Rank `root` tells the rest of the team. */
static void tell(struct hw_team *team, int root, struct introduction *introduction) {
    hw_coll_broadcast(team, introduction, offsetof(struct introduction, members), root);
    size_t size = introduction->size * sizeof *introduction->members;
    if (team->rank != root)
        introduction->members = hw_allocate(size);
    hw_coll_broadcast(team, introduction->members, size, root);
}

static struct introduction meet_leader(struct hw_group *local, int leader, uint64_t meeting) {
    struct hw_team *team = pair_meet(leader, meeting);
    struct introduction sides[2] = {0};
    struct introduction *own = &sides[team->rank];
    own->id = hw_team_id_salted(team->id, SALT_BRIDGE);
    own->size = local->size;
    own->leader = hw_group_rank(local, hw_job.rank);
    own->members = hw_allocate_zeroed(local->size, sizeof *own->members);
    for (int member = 0; member < local->size; member++)
        own->members[member] = hw_peer_name(hw_group_peer(local, member));
    tell(team, 0, &sides[0]);
    tell(team, 1, &sides[1]);
    free(own->members);
    struct introduction other = sides[!team->rank];
    hw_team_destroy(team);
    return other;
}

/* The leader comes with an introduction, or with an error that it has raised. */
static int build_bridge(struct comm *parent, struct hw_team *side, int leader, int leaders_error,
                        struct introduction other, MPI_Comm *result) {
    TRY(share_roots_error(parent, side, leader, leaders_error,
                          "is the local leader, and gave a bad argument"));
    tell(side, leader, &other);

    int *peers = hw_allocate_zeroed(other.size, sizeof *peers);
    int shared = -1;
    for (int rank = 0; rank < other.size; rank++) {
        peers[rank] = hw_peer_named(other.members[rank]);
        if (hw_group_rank(side->group, peers[rank]) >= 0)
            shared = rank;
    }
    struct hw_group *remote = hw_group_listed(peers, other.size);
    int error = MPI_SUCCESS;
    if (shared < 0) {
        struct comm *inter = comm_create_inter(parent, other.id, side->group, remote);
        *result = comm_handle(inter);
        error = connect_strangers(inter, side, leader, other.leader);
        if (error)
            PMPI_Comm_free(result);
    }
    hw_group_release(remote);
    free(peers);
    free(other.members);
    REQUIRE(parent, shared < 0, MPI_ERR_COMM, "remote rank %d is in the local group too", shared);
    return error;
}

static int find_leader(const void *on, struct hw_group *local, struct hw_group *candidates,
                       int remote_leader, int *peer) {
    REQUIRE_BELOW(on, remote_leader, candidates->size, MPI_ERR_RANK);
    *peer = hw_group_peer(candidates, remote_leader);
    REQUIRE(on, hw_group_rank(local, *peer) < 0, MPI_ERR_RANK,
            "the remote leader, rank %d, is in the local group", remote_leader);
    return MPI_SUCCESS;
}

static int lead_through_comm(struct comm *comm, MPI_Comm peer_handle, int remote_leader, int tag,
                             struct introduction *other) {
    struct comm *peer_comm = NEED(comm, KIND_COMM, peer_handle);
    REQUIRE_NOT_NEGATIVE(comm, tag, MPI_ERR_TAG);
    int leader;
    TRY(find_leader(comm, comm->team->group, peer_comm->team->group, remote_leader, &leader));
    uint64_t meeting = hw_team_id_salted(peer_comm->team->id, hw_mix(MEETING_OF_LEADERS, tag));
    *other = meet_leader(comm->team->group, leader, meeting);
    return MPI_SUCCESS;
}

int PMPI_Intercomm_create(MPI_Comm handle, int local_leader, MPI_Comm peer_comm, int remote_leader,
                          int tag, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTRA(comm);
    REQUIRE_BELOW(comm, local_leader, comm->team->size, MPI_ERR_RANK);
    REQUIRE_POINTER(comm, result);
    struct introduction other = {0};
    int error = MPI_SUCCESS;
    if (comm->team->rank == local_leader)
        error = lead_through_comm(comm, peer_comm, remote_leader, tag, &other);
    return build_bridge(comm, comm->team, local_leader, error, other, result);
}

static int lead_by_name(struct comm *parent, struct hw_group *local, MPI_Group remote_group,
                        int remote_leader, const char *name, struct introduction *other) {
    struct hw_group *remote = NEED_GROUP(parent, remote_group)->members;
    int leader;
    TRY(find_leader(parent, local, remote, remote_leader, &leader));
    struct hw_group *both = group_unite(local, remote);
    uint64_t meeting;
    int error = meeting_named(parent, name, MEETING_OF_LEADERS, both, &meeting);
    hw_group_release(both);
    if (!error)
        *other = meet_leader(local, leader, meeting);
    return error;
}

static int create_from_groups(struct comm *parent, MPI_Group local_group, int local_leader,
                              MPI_Group remote_group, int remote_leader, const char *name,
                              MPI_Info info, MPI_Comm *result) {
    struct group *local = NEED_GROUP(parent, local_group);
    const struct info *hints = NEED_INFO(parent, info);
    REQUIRE_POINTER(parent, result);
    *result = MPI_COMM_NULL;
    if (local_group == MPI_GROUP_EMPTY || remote_group == MPI_GROUP_EMPTY)
        return MPI_SUCCESS;
    REQUIRE_BELOW(parent, local_leader, local->members->size, MPI_ERR_RANK);
    uint64_t meeting;
    TRY(meeting_named(parent, name, MEETING_OF_SIDE, local->members, &meeting));
    struct hw_team *side = group_meet(local->members, meeting);
    REQUIRE(parent, side, MPI_ERR_GROUP, "this process is not in the local group");

    parent->session = local->session;
    struct introduction other = {0};
    int error = MPI_SUCCESS;
    if (side->rank == local_leader)
        error = lead_by_name(parent, local->members, remote_group, remote_leader, name, &other);
    error = build_bridge(parent, side, local_leader, error, other, result);
    hw_team_destroy(side);
    comm_set_hints(FIND(KIND_COMM, *result), hints);
    return error;
}

int PMPI_Intercomm_create_from_groups(MPI_Group local_group, int local_leader,
                                      MPI_Group remote_group, int remote_leader, const char *name,
                                      MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *result) {
    struct comm parent;
    TRY(comm_stand_in(&parent, errhandler));
    int error = create_from_groups(&parent, local_group, local_leader, remote_group, remote_leader,
                                   name, info, result);
    object_destroy(&parent.object);
    return error;
}

int PMPI_Intercomm_merge(MPI_Comm handle, int high, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTER(comm);
    REQUIRE_POINTER(comm, result);
    /* For each side, whether any rank asked to be low, and whether any asked to be high. */
    uint8_t mine[2][2] = {0}, asked[2][2];
    int own = comm->is_first_side ? 0 : 1;
    mine[own][high != 0] = true;
    struct hw_team *both = comm_join_sides(comm);
    hw_coll_allreduce(both, asked, mine, sizeof mine, HW_OP_MAX, HW_UINT8);
    hw_team_destroy(both);
    REQUIRE(comm, asked[0][0] != asked[0][1] && asked[1][0] != asked[1][1], MPI_ERR_ARG,
            "the ranks of one group disagree about `high`");

    int low_side = asked[0][1] && asked[1][0] ? 1 : 0;
    *result = comm_handle(comm_create(comm, join_sides(comm, own == low_side)));
    return MPI_SUCCESS;
}

int PMPI_Comm_test_inter(MPI_Comm handle, int *flag) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, flag);
    *flag = comm_is_inter(comm);
    return MPI_SUCCESS;
}

int PMPI_Comm_remote_size(MPI_Comm handle, int *size) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTER(comm);
    REQUIRE_POINTER(comm, size);
    *size = comm->team->size;
    return MPI_SUCCESS;
}

int PMPI_Comm_remote_group(MPI_Comm handle, MPI_Group *group) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTER(comm);
    REQUIRE_POINTER(comm, group);
    *group = group_hand_over(hw_group_retain(comm->team->group), comm->session);
    return MPI_SUCCESS;
}
