/* The virtual topology of a communicator. It never changes, so duplicates share it. */
#pragma once

#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

struct neighbours {
    int count;
    int *ranks;   /* may repeat, and may be MPI_PROC_NULL at the edge of a grid */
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

struct topology *topology_hold(struct topology *topology);
void topology_release(struct topology *topology);

#pragma GCC visibility pop
