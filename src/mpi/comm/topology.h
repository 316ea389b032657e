/* The virtual topology of a communicator. It never changes, so duplicates share it. */
#pragma once

#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

struct neighbours {
    int count;
    int *ranks;   /* may repeat, and may be MPI_PROC_NULL, as at the edge of a grid */
    int *weights; /* NULL unless the graph is weighted */
};

struct topology {
    atomic_long references;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */

    /* This rank's neighbours, in the order of the neighbourhood collectives' buffers. In a grid,
     * both lists hold for each dimension the neighbour below and then the one above. */
    struct neighbours in, out;

    int dimension_count; /* MPI_CART */
    struct dimension {
        int size, coordinate;
        bool is_periodic;
    } * dimensions;

    int *edge_ends, *edges; /* MPI_GRAPH: the whole graph, as the user gave it */
};

struct topology *topology_create(int kind);
/* These take NULL. */
struct topology *topology_hold(struct topology *topology);
void topology_release(struct topology *topology);

/* Collective, but without communication: the first `size` ranks, in their order, and NULL for the
 * rest. Ranks of a node are already adjacent in a job, so nothing is reordered. */
struct comm *comm_create_prefix(struct comm *parent, int size);

/* Yields the communicator's topology, or returns an error unless it is of this kind. */
#define NEED_TOPOLOGY(comm, wanted)                                                             \
    __extension__({                                                                             \
        REQUIRE(comm, (comm)->topology && (comm)->topology->kind == (wanted), MPI_ERR_TOPOLOGY, \
                "the communicator has no %s topology", #wanted);                                \
        (const struct topology *)(comm)->topology;                                              \
    })

#pragma GCC visibility pop
