/* Graph topologies: whole in every rank, or distributed. */
#include "coll/coll.h"
#include "mpi/comm/topology.h"

#include <string.h>

static int *copy_ints(const int *values, int count) {
    int *copy = hw_allocate_zeroed(count, sizeof *copy);
    for (int i = 0; i < count; i++)
        copy[i] = values[i];
    return copy;
}

/* Gives the user as many as there is room for. */
static int report_ints(struct comm *comm, int *target, int room, const int *values, int count) {
    REQUIRE(comm, room >= 0, MPI_ERR_ARG, "the length of an array is %d, which is negative", room);
    if (room == 0 || count == 0)
        return MPI_SUCCESS;
    REQUIRE(comm, target, MPI_ERR_ARG, "an array for the result is NULL");
    memcpy(target, values, hw_min(room, count) * sizeof *values);
    return MPI_SUCCESS;
}

/* The standard does not say whether MPI_PROC_NULL may be a neighbour, but programs count on it. */
static int check_ranks(struct comm *comm, const int *ranks, int count, int limit) {
    REQUIRE(comm, ranks || count == 0, MPI_ERR_ARG, "an array of ranks is NULL");
    for (int i = 0; i < count; i++) {
        int rank = ranks[i];
        if (rank != MPI_PROC_NULL)
            REQUIRE_BELOW(comm, rank, limit, MPI_ERR_RANK);
    }
    return MPI_SUCCESS;
}

static int edges_before(const int *edge_ends, int node) {
    return node > 0 ? edge_ends[node - 1] : 0;
}

static int check_graph(struct comm *comm, int nnodes, const int index[], const int edges[]) {
    REQUIRE_INTRA(comm);
    REQUIRE_BELOW(comm, nnodes, comm->team->size + 1L, MPI_ERR_ARG);
    REQUIRE_ARRAY(comm, index, nnodes);
    for (int node = 0; node < nnodes; node++)
        REQUIRE(comm, index[node] >= edges_before(index, node), MPI_ERR_ARG,
                "index[%d] is %d, but the entries must not decrease", node, index[node]);
    return check_ranks(comm, edges, edges_before(index, nnodes), nnodes);
}

int PMPI_Graph_create(MPI_Comm handle, int nnodes, const int index[], const int edges[],
                      int reorder, MPI_Comm *result) {
    (void)reorder;
    struct comm *parent = NEED_COMM(handle);
    REQUIRE_POINTER(parent, result);
    *result = MPI_COMM_NULL;
    TRY(check_graph(parent, nnodes, index, edges));
    struct comm *comm = comm_create_prefix(parent, nnodes);
    *result = comm_handle(comm);
    if (!comm)
        return MPI_SUCCESS;
    struct topology *graph = topology_create(MPI_GRAPH);
    graph->edge_ends = copy_ints(index, nnodes);
    graph->edges = copy_ints(edges, edges_before(index, nnodes));
    int first = edges_before(index, comm->team->rank);
    graph->in.count = index[comm->team->rank] - first;
    graph->in.ranks = copy_ints(graph->edges + first, graph->in.count);
    graph->out = graph->in;
    comm->topology = graph;
    return MPI_SUCCESS;
}

int PMPI_Graph_map(MPI_Comm handle, int nnodes, const int index[], const int edges[], int *rank) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, rank);
    TRY(check_graph(comm, nnodes, index, edges));
    *rank = comm->team->rank < nnodes ? comm->team->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int PMPI_Graphdims_get(MPI_Comm handle, int *nnodes, int *nedges) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE_POINTER(comm, nnodes);
    REQUIRE_POINTER(comm, nedges);
    *nnodes = comm->team->size;
    *nedges = edges_before(graph->edge_ends, *nnodes);
    return MPI_SUCCESS;
}

int PMPI_Graph_get(MPI_Comm handle, int maxindex, int maxedges, int index[], int edges[]) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_GRAPH);
    int nodes = comm->team->size;
    TRY(report_ints(comm, index, maxindex, graph->edge_ends, nodes));
    return report_ints(comm, edges, maxedges, graph->edges, edges_before(graph->edge_ends, nodes));
}

int PMPI_Graph_neighbors_count(MPI_Comm handle, int rank, int *count) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE_BELOW(comm, rank, comm->team->size, MPI_ERR_RANK);
    REQUIRE_POINTER(comm, count);
    *count = graph->edge_ends[rank] - edges_before(graph->edge_ends, rank);
    return MPI_SUCCESS;
}

int PMPI_Graph_neighbors(MPI_Comm handle, int rank, int maxneighbors, int neighbors[]) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE_BELOW(comm, rank, comm->team->size, MPI_ERR_RANK);
    int first = edges_before(graph->edge_ends, rank);
    return report_ints(comm, neighbors, maxneighbors, graph->edges + first,
                       graph->edge_ends[rank] - first);
}

static int check_edges(struct comm *comm, int degree, const int *ranks, const int *weights) {
    REQUIRE_NOT_NEGATIVE(comm, degree, MPI_ERR_ARG);
    TRY(check_ranks(comm, ranks, degree, comm->team->size));
    if (weights == MPI_UNWEIGHTED || degree == 0)
        return MPI_SUCCESS;
    REQUIRE(comm, weights && weights != MPI_WEIGHTS_EMPTY, MPI_ERR_ARG,
            "there are no weights for %d edges", degree);
    for (int i = 0; i < degree; i++)
        REQUIRE_NOT_NEGATIVE(comm, weights[i], MPI_ERR_ARG);
    return MPI_SUCCESS;
}

static struct neighbours copy_neighbours(int count, const int ranks[], const int weights[]) {
    return (struct neighbours){count, copy_ints(ranks, count),
                               weights == MPI_UNWEIGHTED ? NULL : copy_ints(weights, count)};
}

static MPI_Comm create_distributed(struct comm *parent, const struct info *hints,
                                   struct neighbours in, struct neighbours out) {
    struct comm *comm = comm_create(parent, hw_coll_duplicate(parent->team));
    comm_set_hints(comm, hints);
    comm->topology = topology_create(MPI_DIST_GRAPH);
    comm->topology->in = in;
    comm->topology->out = out;
    return comm_handle(comm);
}

int PMPI_Dist_graph_create_adjacent(MPI_Comm handle, int indegree, const int sources[],
                                    const int source_weights[], int outdegree,
                                    const int destinations[], const int destination_weights[],
                                    MPI_Info info, int reorder, MPI_Comm *result) {
    (void)reorder;
    struct comm *parent = NEED_COMM(handle);
    REQUIRE_INTRA(parent);
    const struct info *hints = NEED_INFO(parent, info);
    REQUIRE_POINTER(parent, result);
    TRY(check_edges(parent, indegree, sources, source_weights));
    TRY(check_edges(parent, outdegree, destinations, destination_weights));
    *result = create_distributed(parent, hints, copy_neighbours(indegree, sources, source_weights),
                                 copy_neighbours(outdegree, destinations, destination_weights));
    return MPI_SUCCESS;
}

/* In MPI_Dist_graph_create any rank may name any edge, and so it mails each end the other. */
struct edge_end {
    int is_outgoing, other, weight;
};

/* Ends, grouped by the rank that they go to or come from. */
struct mail {
    int *counts;
    struct hw_buffer *parts; /* empty at first, and each with room for its count */
    struct edge_end *ends;
    size_t total;
};

static void make_room(struct mail *mail, int ranks) {
    for (int rank = 0; rank < ranks; rank++)
        mail->total += mail->counts[rank];
    mail->ends = hw_allocate_zeroed(mail->total, sizeof *mail->ends);
    mail->parts = hw_allocate_zeroed(ranks, sizeof *mail->parts);
    struct edge_end *next = mail->ends;
    for (int rank = 0; rank < ranks; next += mail->counts[rank++])
        mail->parts[rank] = hw_bytes(next, 0);
}

static void count_end(struct mail *mail, int rank) {
    if (rank != MPI_PROC_NULL)
        mail->counts[rank]++;
}

static void post(struct mail *mail, int rank, struct edge_end end) {
    if (rank == MPI_PROC_NULL)
        return;
    struct hw_buffer *part = &mail->parts[rank];
    memcpy(part->base + part->size, &end, sizeof end);
    part->size += sizeof end;
}

static void discard(struct mail *mail) {
    free(mail->counts);
    free(mail->parts);
    free(mail->ends);
}

static struct mail exchange(struct hw_team *team, const struct mail *sent) {
    struct mail received = {.counts = hw_allocate_zeroed(team->size, sizeof(int))};
    hw_coll_run(team,
                &(struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                                       .send = hw_parts_packed(sent->counts, sizeof(int)),
                                       .receive = hw_parts_packed(received.counts, sizeof(int))});
    make_room(&received, team->size);
    for (int rank = 0; rank < team->size; rank++)
        received.parts[rank].size = received.counts[rank] * sizeof(struct edge_end);
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                                             .is_uneven = true,
                                             .send = hw_parts_listed(sent->parts),
                                             .receive = hw_parts_listed(received.parts)});
    return received;
}

static struct neighbours collect(const struct mail *mail, bool outgoing, bool weighted) {
    struct neighbours found = {
        .ranks = hw_allocate_zeroed(mail->total, sizeof(int)),
        .weights = weighted ? hw_allocate_zeroed(mail->total, sizeof(int)) : NULL,
    };
    for (const struct edge_end *end = mail->ends; end < mail->ends + mail->total; end++) {
        if (end->is_outgoing != outgoing)
            continue;
        if (weighted)
            found.weights[found.count] = end->weight;
        found.ranks[found.count++] = end->other;
    }
    return found;
}

static struct mail address_edges(int ranks, int n, const int sources[], const int degrees[],
                                 const int destinations[], const int weights[]) {
    struct mail mail = {.counts = hw_allocate_zeroed(ranks, sizeof(int))};
    for (int i = 0, edge = 0; i < n; i++) {
        for (int end = edge + degrees[i]; edge < end; edge++) {
            count_end(&mail, sources[i]);
            count_end(&mail, destinations[edge]);
        }
    }
    make_room(&mail, ranks);
    for (int i = 0, edge = 0; i < n; i++) {
        for (int end = edge + degrees[i]; edge < end; edge++) {
            int weight = weights == MPI_UNWEIGHTED ? 1 : weights[edge];
            post(&mail, sources[i], (struct edge_end){true, destinations[edge], weight});
            post(&mail, destinations[edge], (struct edge_end){false, sources[i], weight});
        }
    }
    return mail;
}

int PMPI_Dist_graph_create(MPI_Comm handle, int n, const int sources[], const int degrees[],
                           const int destinations[], const int weights[], MPI_Info info,
                           int reorder, MPI_Comm *result) {
    (void)reorder;
    struct comm *parent = NEED_COMM(handle);
    REQUIRE_INTRA(parent);
    const struct info *hints = NEED_INFO(parent, info);
    REQUIRE_POINTER(parent, result);
    TRY(check_edges(parent, n, sources, MPI_UNWEIGHTED));
    REQUIRE_ARRAY(parent, degrees, n);
    int edges = 0;
    for (int i = 0; i < n; i++) {
        REQUIRE_NOT_NEGATIVE(parent, degrees[i], MPI_ERR_ARG);
        REQUIRE(parent, degrees[i] < INT32_MAX / 2 - edges, MPI_ERR_ARG,
                "one rank names more than %d edges", INT32_MAX / 2);
        edges += degrees[i];
    }
    TRY(check_edges(parent, edges, destinations, weights));

    struct mail sent =
        address_edges(parent->team->size, n, sources, degrees, destinations, weights);
    struct mail received = exchange(parent->team, &sent);
    bool weighted = weights != MPI_UNWEIGHTED;
    *result = create_distributed(parent, hints, collect(&received, false, weighted),
                                 collect(&received, true, weighted));
    discard(&sent);
    discard(&received);
    return MPI_SUCCESS;
}

int PMPI_Dist_graph_neighbors_count(MPI_Comm handle, int *indegree, int *outdegree, int *weighted) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_DIST_GRAPH);
    REQUIRE_POINTER(comm, indegree);
    REQUIRE_POINTER(comm, outdegree);
    REQUIRE_POINTER(comm, weighted);
    *indegree = graph->in.count;
    *outdegree = graph->out.count;
    *weighted = graph->in.weights || graph->out.weights;
    return MPI_SUCCESS;
}

static int report_neighbours(struct comm *comm, const struct neighbours *list, int room,
                             int ranks[], int weights[]) {
    TRY(report_ints(comm, ranks, room, list->ranks, list->count));
    if (!list->weights || weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY)
        return MPI_SUCCESS;
    return report_ints(comm, weights, room, list->weights, list->count);
}

int PMPI_Dist_graph_neighbors(MPI_Comm handle, int maxindegree, int sources[], int source_weights[],
                              int maxoutdegree, int destinations[], int destination_weights[]) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *graph = NEED_TOPOLOGY(comm, MPI_DIST_GRAPH);
    TRY(report_neighbours(comm, &graph->in, maxindegree, sources, source_weights));
    return report_neighbours(comm, &graph->out, maxoutdegree, destinations, destination_weights);
}
