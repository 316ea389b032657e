/* Communicators made from others, or from groups.
 *
 * Team ids are derived, not negotiated, so a call needs no communication where every member already
 * knows the new group: duplicating, MPI_Comm_create and most topologies are local. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/group.h"
#include "mpi/comm/topology.h"
#include "mpi/object/attribute.h"
#include "mpi/p2p/request.h"

struct comm *comm_create_subset(struct comm *parent, struct hw_group *members, uint64_t color) {
    uint64_t id = hw_team_id_next(parent->team, color);
    int rank = hw_group_rank(members, hw_job.rank);
    return rank < 0 ? NULL : comm_create(parent, hw_team_create(id, members, rank));
}

static int duplicate(struct comm *comm, const struct info *hints, MPI_Comm *result) {
    REQUIRE_POINTER(comm, result);
    struct hw_team *team = comm->team;
    struct comm *copy = comm_is_inter(comm) ? comm_create_inter(comm, hw_team_id_next(team, 0),
                                                                comm->local->group, team->group)
                                            : comm_create(comm, hw_coll_duplicate(team));
    copy->topology = topology_hold(comm->topology);
    comm_set_hints(copy, hints);
    *result = comm_handle(copy);
    int error = attributes_copy(&copy->object, &comm->object);
    if (error)
        PMPI_Comm_free(result);
    return error;
}

int PMPI_Comm_dup(MPI_Comm handle, MPI_Comm *result) {
    return duplicate(NEED_COMM(handle), NULL, result);
}

int PMPI_Comm_dup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    return duplicate(comm, NEED_INFO(comm, info), result);
}

int PMPI_Comm_idup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *result,
                             MPI_Request *request) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, request);
    TRY(duplicate(comm, NEED_INFO(comm, info), result));
    *request = REQUEST_DONE;
    return MPI_SUCCESS;
}

int PMPI_Comm_idup(MPI_Comm handle, MPI_Comm *result, MPI_Request *request) {
    return PMPI_Comm_idup_with_info(handle, MPI_INFO_NULL, result, request);
}

static struct comm *split(struct comm *comm, int color, int key) {
    if (!comm_is_inter(comm))
        return comm_create(comm, hw_coll_split(comm->team, color, key));
    struct hw_team *both = comm_join_sides(comm);
    struct hw_team *part = hw_coll_split(both, color, key);
    hw_team_destroy(both);
    return comm_create_part(comm, part);
}

int PMPI_Comm_split(MPI_Comm handle, int color, int key, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE(comm, color >= 0 || color == MPI_UNDEFINED, MPI_ERR_ARG,
            "color is %d, but must be at least 0, or MPI_UNDEFINED", color);
    REQUIRE_POINTER(comm, result);
    *result = comm_handle(split(comm, color, key));
    return MPI_SUCCESS;
}

static int check_subset(struct comm *comm, struct hw_group *members) {
    for (int rank = 0; rank < members->size; rank++)
        REQUIRE(comm, hw_group_rank(comm->local->group, hw_group_peer(members, rank)) >= 0,
                MPI_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
    return MPI_SUCCESS;
}

int PMPI_Comm_create(MPI_Comm handle, MPI_Group group, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_group *members = NEED_GROUP(comm, group)->members;
    REQUIRE_POINTER(comm, result);
    TRY(check_subset(comm, members));
    if (comm_is_inter(comm)) {
        int rank = hw_group_rank(members, hw_job.rank);
        *result = comm_handle(split(comm, rank < 0 ? MPI_UNDEFINED : 0, rank));
    } else {
        *result = comm_handle(comm_create_subset(comm, members, hw_group_hash(members)));
    }
    return MPI_SUCCESS;
}

int PMPI_Comm_create_group(MPI_Comm handle, MPI_Group group, int tag, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTRA(comm);
    struct hw_group *members = NEED_GROUP(comm, group)->members;
    REQUIRE_NOT_NEGATIVE(comm, tag, MPI_ERR_TAG);
    REQUIRE_POINTER(comm, result);
    TRY(check_subset(comm, members));
    uint64_t meeting = hw_team_id_salted(comm->team->id, hw_mix(MEETING_OF_GROUP, tag));
    *result = comm_handle(comm_create(comm, group_meet(members, meeting)));
    return MPI_SUCCESS;
}

static int create_from_group(struct comm *parent, MPI_Group handle, const char *name, MPI_Info info,
                             MPI_Comm *result) {
    struct group *group = NEED_GROUP(parent, handle);
    const struct info *hints = NEED_INFO(parent, info);
    REQUIRE_POINTER(parent, result);
    uint64_t meeting;
    TRY(meeting_named(parent, name, MEETING_OF_GROUP, group->members, &meeting));
    parent->session = group->session;
    struct comm *comm = comm_create(parent, group_meet(group->members, meeting));
    comm_set_hints(comm, hints);
    *result = comm_handle(comm);
    return MPI_SUCCESS;
}

int PMPI_Comm_create_from_group(MPI_Group group, const char *name, MPI_Info info,
                                MPI_Errhandler errhandler, MPI_Comm *result) {
    struct comm parent;
    TRY(comm_stand_in(&parent, errhandler));
    int error = create_from_group(&parent, group, name, info, result);
    object_destroy(&parent.object);
    return error;
}
