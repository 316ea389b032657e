/* Connections between jobs.
 *
 * The roots of two groups find each other through a socket, and swap a team id and their members'
 * network contacts. All later traffic takes the network transport, as between nodes.
 *
 *   socket.h    the sockets            port.h      where a root waits for the other
 *   meeting.c   the swap               connect.c   accept, connect, join and disconnect
 *   names.c     published names        spawn.c     new jobs, and their way back to the parent
 *   order.h     a spawn's arguments, as a command for mpiexec */
#pragma once

#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

/* How the root's search for the other root ended. */
struct approach {
    int error;       /* raised already */
    int socket;      /* to the other root, or -1 */
    int error_class; /* for a failure from here on */
};

/* Collective over `comm`; only the root's approach counts. Closes the socket. */
HW_MUST_USE int connect_groups(struct comm *comm, int root, struct approach approach,
                               MPI_Comm *result);
/* Collective over a side of a new intercommunicator. If that spans jobs, its members may never
 * have met, and so the leaders pass their contacts on. */
HW_MUST_USE int connect_strangers(struct comm *inter, struct hw_team *side, int leader,
                                  int remote_leader);

/* Whether any member belongs to another job than this process. */
bool has_other_jobs(const struct hw_team *team);

/* The part of MPI_Init that answers a spawn. */
HW_MUST_USE int parent_connect(void);

#pragma GCC visibility pop
