/* Two groups meet in two rounds, in each of which the roots speak for them. First they learn where
 * everybody runs, so that a process listens for other hosts only if it must. Then they swap their
 * members' contacts. Both roots make the same checks, so either both sides fail or neither does. */
#include "base/host.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/comm/agreement.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/socket.h"
#include "transport/ofi/ofi.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Opens a greeting. It changes with the format, or with that of the network's packets. */
#define GREETING_MARK UINT64_C(0x3372657377614800)

enum { LARGEST_GROUP = 1 << 20 };

/* Facts about a group, each the greatest among its members. The greatest inverted host tells the
 * least host. */
enum { HOST, HOST_INVERTED, IS_PUBLIC, FACTS };

struct greeting {
    uint64_t mark, id, facts[FACTS];
    int64_t size;
};

struct member {
    struct hw_contact contact;
    uint32_t dialect, is_public;
};

struct meeting {
    struct comm *comm; /* hears of errors */
    struct hw_team *team;
    int root;
    /* The roots talk through the approach's socket, unless they form a team already. */
    struct approach approach;
    struct hw_team *roots;

    struct greeting other; /* but its id and its facts are those of both sides */
    struct member *members, *others;
};

static bool is_root(const struct meeting *meeting) {
    return meeting->team->rank == meeting->root;
}

static bool spans_hosts(const struct meeting *meeting) {
    return meeting->other.facts[HOST] != ~meeting->other.facts[HOST_INVERTED];
}

static int swap(struct meeting *meeting, void *out, size_t out_size, void *in, size_t in_size) {
    struct hw_team *roots = meeting->roots;
    for (int speaker = 0; roots && speaker < 2; speaker++) {
        bool speaks = speaker == roots->rank;
        hw_coll_broadcast(roots, speaks ? out : in, speaks ? out_size : in_size, speaker);
    }
    REQUIRE(meeting->comm,
            roots || socket_swap(meeting->approach.socket, out, out_size, in, in_size, NO_DEADLINE),
            meeting->approach.error_class, "the other side broke off: %s", strerror(errno));
    return MPI_SUCCESS;
}

static int swap_greetings(struct meeting *meeting, struct greeting *own) {
    TRY(meeting->approach.error);
    struct greeting *other = &meeting->other;
    own->id = hw_team_id_fresh(false);
    TRY(swap(meeting, own, sizeof *own, other, sizeof *other));
    REQUIRE(meeting->comm,
            other->mark == GREETING_MARK && other->size > 0 && other->size <= LARGEST_GROUP,
            meeting->approach.error_class, "the other side does not run this version of Hawser");
    other->id = hw_min(own->id, other->id);
    for (int fact = 0; fact < FACTS; fact++)
        other->facts[fact] = hw_max(own->facts[fact], other->facts[fact]);
    return MPI_SUCCESS;
}

static int check_reach(struct meeting *meeting, const struct member *members, int64_t count) {
    const struct member *first = meeting->members;
    int error_class = meeting->approach.error_class;
    for (const struct member *member = members; member < members + count; member++) {
        REQUIRE(meeting->comm, member->is_public || !spans_hosts(meeting), error_class,
                "host %.64s has no interface to the other hosts (see HAWSER_INTERFACE)",
                member->contact.host);
        REQUIRE(meeting->comm, member->dialect == first->dialect, error_class,
                "the jobs use different networks on %.64s and %.64s: give both the same "
                "HAWSER_PROVIDERS",
                first->contact.host, member->contact.host);
    }
    return MPI_SUCCESS;
}

static int swap_members(struct meeting *meeting) {
    const struct hw_team *team = meeting->team;
    int64_t count = meeting->other.size;
    TRY(swap(meeting, meeting->members, team->size * sizeof(struct member), meeting->others,
             count * sizeof(struct member)));
    TRY(check_reach(meeting, meeting->members, team->size));
    TRY(check_reach(meeting, meeting->others, count));
    for (int rank = 0; rank < count; rank++) {
        int peer = hw_peer_named(meeting->others[rank].contact.name);
        REQUIRE(meeting->comm, hw_group_rank(team->group, peer) < 0, MPI_ERR_COMM,
                "remote rank %d is in the local group too", rank);
    }
    return MPI_SUCCESS;
}

/* Collective. The root comes with an error that it has raised, or with what it has learnt. */
static int tell(struct meeting *meeting, int roots_error, void *news, size_t size) {
    TRY(share_roots_error(meeting->comm, meeting->team, meeting->root, roots_error,
                          "is the root, and could not reach the other side"));
    hw_coll_broadcast(meeting->team, news, size, meeting->root);
    return MPI_SUCCESS;
}

static int greet(struct meeting *meeting) {
    uint64_t host = hw_host_identity(), facts[FACTS] = {host, ~host, hw_ofi_is_public()};
    struct greeting own = {.mark = GREETING_MARK, .size = meeting->team->size};
    hw_coll_allreduce(meeting->team, own.facts, facts, FACTS, HW_OP_MAX, HW_UINT64);
    int error = is_root(meeting) ? swap_greetings(meeting, &own) : MPI_SUCCESS;
    return tell(meeting, error, &meeting->other, sizeof meeting->other);
}

static void gather_members(struct meeting *meeting) {
    /* One that is public may use a network that has no loopback. */
    if (spans_hosts(meeting) || meeting->other.facts[IS_PUBLIC])
        hw_ofi_go_public();
    struct member own;
    hw_ofi_introduce(&own.contact);
    own.dialect = hw_ofi_dialect();
    own.is_public = hw_ofi_is_public();
    meeting->members = hw_allocate_zeroed(meeting->team->size, sizeof own);
    hw_coll_allgather(meeting->team, meeting->members, &own, sizeof own);
}

static struct hw_group *meet_members(const struct member *members, int count) {
    int *peers = hw_allocate_zeroed(count, sizeof *peers);
    for (int rank = 0; rank < count; rank++) {
        peers[rank] = hw_ofi_meet(&members[rank].contact);
        uint64_t job = members[rank].contact.name.job;
        if (rank == 0 || job != members[rank - 1].contact.name.job)
            hw_ofi_set_parted(job, false);
    }
    struct hw_group *group = hw_group_listed(peers, count);
    free(peers);
    return group;
}

/* Collective. The caller releases the group. */
static int meet(struct meeting *meeting, struct hw_group **remote) {
    TRY(greet(meeting));
    gather_members(meeting);
    int count = (int)meeting->other.size;
    meeting->others = hw_allocate_zeroed(count, sizeof(struct member));
    int error = is_root(meeting) ? swap_members(meeting) : MPI_SUCCESS;
    error = tell(meeting, error, meeting->others, count * sizeof(struct member));
    *remote = error ? NULL : meet_members(meeting->others, count);
    free(meeting->members);
    free(meeting->others);
    return error;
}

int connect_groups(struct comm *comm, int root, struct approach approach, MPI_Comm *result) {
    struct meeting meeting = {.comm = comm, .team = comm->team, .root = root, .approach = approach};
    struct hw_group *remote;
    *result = MPI_COMM_NULL;
    int error = meet(&meeting, &remote);
    if (approach.socket >= 0)
        close(approach.socket);
    TRY(error);
    /* No launcher spans the two jobs, so each must notice the other's death by itself. */
    if (comm->team->rank == 0 && hw_group_peer(remote, 0) >= hw_job.size)
        hw_ofi_watch(hw_group_peer(remote, 0));
    *result = comm_handle(comm_create_inter(comm, meeting.other.id, comm->team->group, remote));
    hw_group_release(remote);
    return MPI_SUCCESS;
}

bool has_other_jobs(const struct hw_team *team) {
    for (int rank = 0; rank < team->size; rank++)
        if (hw_team_peer(team, rank) >= hw_job.size)
            return true;
    return false;
}

int connect_strangers(struct comm *inter, struct hw_team *side, int leader, int remote_leader) {
    if (!has_other_jobs(inter->team) && !has_other_jobs(side))
        return MPI_SUCCESS;
    struct meeting meeting = {
        .comm = inter, .team = side, .root = leader, .approach.error_class = MPI_ERR_OTHER};
    if (is_root(&meeting))
        meeting.roots = pair_meet(hw_team_peer(inter->team, remote_leader),
                                  hw_team_id_salted(inter->team->id, SALT_CONTACTS));
    struct hw_group *remote;
    int error = meet(&meeting, &remote);
    if (!error)
        hw_group_release(remote);
    if (meeting.roots)
        hw_team_destroy(meeting.roots);
    return error;
}
