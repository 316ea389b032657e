/* Connecting two groups, and parting them. */
#include "base/clock.h"
#include "base/settings.h"
#include "coll/coll.h"
#include "core/wait.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/port.h"
#include "mpi/p2p/request.h"
#include "transport/ofi/ofi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

static int await_client(struct comm *comm, const char *port_name, const struct info *hints,
                        int *socket) {
    (void)hints;
    struct hw_waiter waiter = hw_waiter_unannounced(comm->team->lane);
    for (; (*socket = port_answer(port_name)) < 0; hw_wait_step(&waiter)) {
        REQUIRE(comm, errno != ENOENT, MPI_ERR_PORT, "this process has no open port \"%s\"",
                port_name);
        REQUIRE(comm, errno == EAGAIN, MPI_ERR_PORT, "cannot accept a client: %s", strerror(errno));
    }
    return MPI_SUCCESS;
}

static int read_timeout(struct comm *comm, const struct info *hints, double *seconds) {
    const char *text = info_find(hints, "timeout");
    *seconds = hw_settings.connect_timeout;
    if (!text)
        return MPI_SUCCESS;
    char *end;
    *seconds = strtod(text, &end);
    REQUIRE(comm, end != text && !end[strspn(end, " \t\r\n")] && *seconds >= 0, MPI_ERR_INFO_VALUE,
            "timeout is \"%.64s\", but must be a number of seconds", text);
    return MPI_SUCCESS;
}

static int call_server(struct comm *comm, const char *port_name, const struct info *hints,
                       int *socket) {
    double seconds;
    TRY(read_timeout(comm, hints, &seconds));
    bool has_end = seconds > 0 && seconds < INT_MAX;
    *socket =
        port_call(port_name, has_end ? hw_now() + (uint64_t)(seconds * HW_SECOND) : NO_DEADLINE);
    if (*socket >= 0)
        return MPI_SUCCESS;
    int cause = errno;
    REQUIRE(comm, cause != EINVAL, MPI_ERR_PORT, "\"%s\" is no name from MPI_Open_port", port_name);
    REQUIRE(comm, cause != ETIME, MPI_ERR_PORT,
            "the server did not accept within %g s (info key timeout, or HAWSER_CONNECT_TIMEOUT)",
            seconds);
    REQUIRE(comm, cause != EDESTADDRREQ, MPI_ERR_PORT,
            "the port is on another host, which found no interface to offer it on");
    const char *address = strchr(port_name, '@');
    address = address ? address + 1 : "this host";
    return FAIL(comm, MPI_ERR_PORT, "cannot reach the port at %.*s: %s",
                (int)strcspn(address, "\r\n"), address,
                cause == ECONNREFUSED ? "it is closed" : strerror(cause));
}

typedef int find_root(struct comm *comm, const char *port_name, const struct info *hints,
                      int *socket);

static int approach_by(find_root *find, struct comm *comm, const char *port_name, MPI_Info info,
                       int *socket) {
    const struct info *hints = NEED_INFO(comm, info);
    REQUIRE(comm, port_name, MPI_ERR_PORT, "port_name is NULL");
    return find(comm, port_name, hints, socket);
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
    return connect_groups(comm, root, approach, result);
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
    struct approach approach = {.socket = fcntl(socket, F_DUPFD_CLOEXEC, 0),
                                .error_class = MPI_ERR_OTHER};
    REQUIRE(self, approach.socket >= 0, MPI_ERR_OTHER, "cannot use descriptor %d: %s", socket,
            strerror(errno));
    return connect_groups(self, 0, approach, result);
}

static uint64_t job_at(const struct hw_team *team, int rank) {
    return hw_peer_name(hw_team_peer(team, rank)).job;
}

/* The next rank after `rank` where a run of another job's members begins, or the team's size. */
static int next_stranger(const struct hw_team *team, int rank) {
    for (rank++; rank < team->size; rank++) {
        uint64_t job = job_at(team, rank);
        if (job != hw_job_id && (rank == 0 || job != job_at(team, rank - 1)))
            break;
    }
    return rank;
}

static bool has_job(const struct hw_team *team, uint64_t job) {
    for (int rank = 0; rank < team->size; rank++)
        if (job_at(team, rank) == job)
            return true;
    return false;
}

static bool has_stranger_of(const struct comm *comm, const struct hw_team *team) {
    for (int rank = -1; (rank = next_stranger(team, rank)) < team->size;)
        if (has_job(comm->team, job_at(team, rank)) || has_job(comm->local, job_at(team, rank)))
            return true;
    return false;
}

static bool links_the_same_jobs(const struct comm *other, const struct comm *comm) {
    return has_stranger_of(other, comm->team) || has_stranger_of(other, comm->local);
}

/* Collective, and a barrier. Jobs stop watching each other only if nothing else connects them. All
 * must agree on that, since a job that has parted exits without telling the other. */
static void part(struct comm *comm) {
    struct hw_team *both = comm_join_sides(comm);
    uint8_t stays = has_other_jobs(both) && comm_any_other(comm, links_the_same_jobs), any_stays;
    hw_coll_allreduce(both, &any_stays, &stays, 1, HW_OP_MAX, HW_UINT8);
    for (int rank = -1; !any_stays && (rank = next_stranger(both, rank)) < both->size;)
        hw_ofi_set_parted(job_at(both, rank), true);
    hw_team_destroy(both);
}

int PMPI_Comm_disconnect(MPI_Comm *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct comm *comm = NEED_COMM(*handle);
    if (!comm->object.predefined) {
        requests_finish_freed(comm);
        annex_release(&comm->send_buffer);
        part(comm);
    }
    return PMPI_Comm_free(handle);
}
