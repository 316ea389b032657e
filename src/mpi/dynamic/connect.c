/* Connecting two groups, and parting them. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/wait.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/socket.h"
#include "mpi/p2p/request.h"
#include "transport/ofi/ofi.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Opens a greeting. It changes with the format, or with that of the network's packets. */
#define GREETING_MARK UINT64_C(0x3172657377614800)

enum { LARGEST_GROUP = 1 << 20, SALT_CONTACTS = 0x636f6e };

struct greeting {
    uint64_t mark, id;
    int size;
    int error; /* only from a root to its group: the class of its error */
};

/* Collective. The result is to be freed. */
static struct hw_contact *gather_contacts(struct hw_team *team) {
    struct hw_contact own, *all = hw_allocate_zeroed(team->size, sizeof own);
    hw_ofi_introduce(&own);
    hw_coll_allgather(team, all, &own, sizeof own);
    return all;
}

static int check_members(struct comm *comm, int error_class, const struct hw_contact *own,
                         const struct hw_contact *others, int count) {
    for (int rank = 0; rank < comm->team->size + count; rank++) {
        const struct hw_contact *member = rank < count ? &others[rank] : &own[rank - count];
        REQUIRE(comm, strncmp(member->host, own->host, sizeof own->host) == 0, error_class,
                "jobs can be connected only within one host, but these run on %.64s and %.64s",
                own->host, member->host);
    }
    for (int rank = 0; rank < count; rank++)
        REQUIRE(comm, hw_group_rank(comm->team->group, hw_peer_named(others[rank].name)) < 0,
                MPI_ERR_COMM, "remote rank %d is in the local group too", rank);
    return MPI_SUCCESS;
}

static int greet(struct comm *comm, struct approach approach, const struct hw_contact *contacts,
                 struct greeting *other, struct hw_contact **others) {
    TRY(approach.error);
    struct greeting own = {
        .mark = GREETING_MARK, .id = hw_team_id_fresh(false), .size = comm->team->size};
    REQUIRE(comm, socket_swap(approach.socket, &own, sizeof own, other, sizeof *other),
            approach.error_class, "the other side did not answer: %s", strerror(errno));
    REQUIRE(comm, other->mark == GREETING_MARK && other->size > 0 && other->size <= LARGEST_GROUP,
            approach.error_class, "the other side does not run this version of Hawser");
    other->id = hw_min(own.id, other->id);
    *others = hw_allocate_zeroed(other->size, sizeof **others);
    REQUIRE(comm,
            socket_swap(approach.socket, contacts, own.size * sizeof *contacts, *others,
                        other->size * sizeof **others),
            approach.error_class, "the other side broke off: %s", strerror(errno));
    return check_members(comm, approach.error_class, contacts, *others, other->size);
}

/* The root comes with the other side's contacts, which are freed here. */
static struct hw_group *meet_all(struct hw_team *team, int root, struct hw_contact *others,
                                 int count) {
    if (team->rank != root)
        others = hw_allocate_zeroed(count, sizeof *others);
    hw_coll_broadcast(team, others, count * sizeof *others, root);
    int *peers = hw_allocate_zeroed(count, sizeof *peers);
    for (int rank = 0; rank < count; rank++)
        peers[rank] = hw_ofi_meet(&others[rank]);
    struct hw_group *group = hw_group_listed(peers, count);
    free(peers);
    free(others);
    return group;
}

int connect_groups(struct comm *comm, int root, struct approach approach, MPI_Comm *result) {
    struct hw_team *team = comm->team;
    struct hw_contact *contacts = gather_contacts(team), *others = NULL;
    struct greeting other = {0};
    int error = team->rank == root ? greet(comm, approach, contacts, &other, &others) : MPI_SUCCESS;
    free(contacts);
    other.error = error ? error_class_of(error) : MPI_SUCCESS;
    hw_coll_broadcast(team, &other, sizeof other, root);
    *result = MPI_COMM_NULL;
    if (other.error) {
        free(others);
        TRY(error);
        return FAIL(comm, other.error, "the root, rank %d, could not reach the other side", root);
    }
    struct hw_group *remote = meet_all(team, root, others, other.size);
    *result = comm_handle(comm_create_inter(comm, other.id, team->group, remote));
    hw_group_release(remote);
    return MPI_SUCCESS;
}

static bool has_other_jobs(const struct hw_team *team) {
    for (int rank = 0; rank < team->size; rank++)
        if (hw_team_peer(team, rank) >= hw_job.size)
            return true;
    return false;
}

void connect_strangers(struct comm *inter, struct hw_team *side, int leader, int remote_leader) {
    if (!has_other_jobs(inter->team) && !has_other_jobs(side))
        return;
    struct hw_contact *contacts = gather_contacts(side), *others = NULL;
    int count = inter->team->size;
    if (side->rank == leader) {
        int rank = inter->is_first_side ? 0 : 1, peers[2];
        peers[rank] = hw_job.rank;
        peers[!rank] = hw_team_peer(inter->team, remote_leader);
        struct hw_group *leaders = hw_group_listed(peers, 2);
        struct hw_team *pair =
            hw_team_create(hw_team_id_salted(inter->team->id, SALT_CONTACTS), leaders, rank);
        others = hw_allocate_zeroed(count, sizeof *others);
        for (int speaker = 0; speaker < 2; speaker++)
            hw_coll_broadcast(pair, speaker == rank ? contacts : others,
                              (speaker == rank ? side->size : count) * sizeof *others, speaker);
        hw_team_destroy(pair);
        hw_group_release(leaders);
    }
    free(contacts);
    hw_group_release(meet_all(side, leader, others, count));
}

static int await_client(struct comm *comm, const char *port_name, int *socket) {
    int listener = port_find(port_name);
    REQUIRE(comm, listener >= 0, MPI_ERR_PORT, "this process has no open port \"%s\"", port_name);
    struct hw_waiter waiter = hw_waiter_unannounced(comm->team->lane);
    for (; (*socket = socket_accept(listener)) < 0; hw_wait_step(&waiter))
        REQUIRE(comm, errno == EAGAIN, MPI_ERR_PORT, "cannot accept a client: %s", strerror(errno));
    return MPI_SUCCESS;
}

static int call_server(struct comm *comm, const char *port_name, int *socket) {
    *socket = socket_connect(port_name);
    REQUIRE(comm, *socket >= 0, MPI_ERR_PORT,
            "cannot reach a port \"%s\" of this user on this host: %s", port_name, strerror(errno));
    return MPI_SUCCESS;
}

typedef int find_root(struct comm *comm, const char *port_name, int *socket);

static int approach_by(find_root *find, struct comm *comm, const char *port_name, MPI_Info info,
                       int *socket) {
    (void)NEED_INFO(comm, info);
    REQUIRE(comm, port_name, MPI_ERR_PORT, "port_name is NULL");
    return find(comm, port_name, socket);
}

static int connect_by(find_root *find, const char *port_name, MPI_Info info, int root,
                      MPI_Comm handle, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTRA(comm);
    REQUIRE_BELOW(comm, root, comm->team->size, MPI_ERR_ROOT);
    REQUIRE_POINTER(comm, result);
    struct approach approach = {.socket = -1, .error_class = MPI_ERR_PORT};
    if (comm->team->rank == root)
        approach.error = approach_by(find, comm, port_name, info, &approach.socket);
    int error = connect_groups(comm, root, approach, result);
    if (approach.socket >= 0)
        close(approach.socket);
    return error;
}

int PMPI_Comm_accept(const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                     MPI_Comm *result) {
    return connect_by(await_client, port_name, info, root, comm, result);
}

int PMPI_Comm_connect(const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                      MPI_Comm *result) {
    return connect_by(call_server, port_name, info, root, comm, result);
}

int PMPI_Comm_join(int socket, MPI_Comm *result) {
    struct comm *self = NEED_COMM(MPI_COMM_SELF);
    REQUIRE_POINTER(self, result);
    struct approach approach = {.socket = socket, .error_class = MPI_ERR_OTHER};
    return connect_groups(self, 0, approach, result);
}

int PMPI_Comm_disconnect(MPI_Comm *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct comm *comm = NEED_COMM(*handle);
    if (!comm->object.predefined) {
        requests_finish_freed(comm);
        annex_release(&comm->send_buffer);
        struct hw_team *both = comm_join_sides(comm);
        hw_coll_barrier(both);
        hw_team_destroy(both);
    }
    return PMPI_Comm_free(handle);
}
