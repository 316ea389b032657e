/* Shared windows. Rank 0 allocates for all: a line for each rank's lock, and then the segments. */
#include "mpi/rma/window.h"

#include "coll/coll.h"

struct demand {
    uint64_t size, alignment, is_padded;
};

struct grant {
    struct hw_place place; /* none, if memory was refused */
    struct hw_refusal refusal;
};

/* Sums saturate, so that an absurd total is refused like any that is too large. */
static size_t add_capped(size_t a, size_t b) {
    enum { CAP_BITS = 62 };
    return hw_min(a + b, (size_t)1 << CAP_BITS);
}

/* Fills in each segment's offset and returns the total. Padding gives each rank pages of its own,
 * which then lie in its own memory domain. */
static size_t lay_out(const struct demand *demands, int count, size_t *offsets, size_t alignment,
                      bool is_padded) {
    size_t end = (size_t)count * HW_CACHE_LINE;
    for (int rank = 0; rank < count; rank++) {
        offsets[rank] = rank == 0 || is_padded ? hw_round_up(end, alignment) : end;
        end = add_capped(offsets[rank], demands[rank].size);
    }
    return end;
}

static struct grant allocate(struct window *window, size_t size, size_t alignment) {
    struct grant grant = {0};
    window->allocation = hw_mappable_allocate(size + 1, alignment, 1, &grant.refusal);
    if (window->allocation) {
        memset(window->allocation, 0, (size_t)window->size * HW_CACHE_LINE);
        grant.place = hw_mappable_place(window->allocation);
    }
    return grant;
}

static void connect_segments(struct window *window, const struct hw_place *place,
                             const struct demand *demands, const size_t *offsets, bool is_padded) {
    struct hw_team *team = window->comm->team;
    char *start = team->rank == 0 ? window->allocation : hw_mappable_reach(place);
    if (!start)
        hw_fatal("cannot map %zu bytes for a shared window: %m; see ulimit -v",
                 (size_t)place->block_size);
    for (int rank = 0; rank < team->size; rank++) {
        struct hw_target *target = &window->members[rank].data;
        char *base = is_padded && !demands[rank].size ? NULL : start + offsets[rank];
        hw_target_connect_mapped(target, hw_team_peer(team, rank), base, demands[rank].size);
        target->lock = (struct hw_lock *)(start + (size_t)rank * HW_CACHE_LINE);
    }
    window->base = window->members[team->rank].data.base;
}

int shared_allocate(struct window *window, struct comm *parent, size_t alignment, bool is_padded) {
    struct hw_team *team = parent->team;
    for (int rank = 0; rank < team->size; rank++)
        REQUIRE(parent, hw_peer_local_rank(hw_team_peer(team, rank)) >= 0, MPI_ERR_RMA_SHARED,
                "ranks %d and %d share no memory; split the communicator by MPI_COMM_TYPE_SHARED",
                team->rank, rank);

    struct demand *demands = hw_allocate((size_t)team->size * sizeof *demands);
    size_t *offsets = hw_allocate((size_t)team->size * sizeof *offsets);
    struct demand own = {(uint64_t)window->bytes, alignment, is_padded};
    hw_coll_allgather(team, demands, &own, sizeof own);
    alignment = hw_page_size();
    for (int rank = 0; rank < team->size; rank++) {
        is_padded &= demands[rank].is_padded;
        alignment = hw_max(alignment, demands[rank].alignment);
    }
    size_t size = lay_out(demands, team->size, offsets, alignment, is_padded);
    struct grant grant = team->rank == 0 ? allocate(window, size, alignment) : (struct grant){0};
    hw_coll_broadcast(team, &grant, sizeof grant, 0);
    if (grant.place.block_offset)
        connect_segments(window, &grant.place, demands, offsets, is_padded);
    free(offsets);
    free(demands);
    REQUIRE(parent, grant.place.block_offset, MPI_ERR_NO_MEM, "%s", grant.refusal.text);
    return MPI_SUCCESS;
}

/* MPI_PROC_NULL stands for the first rank that has memory. */
static int first_with_memory(const struct window *window) {
    for (int rank = 0; rank < window->size; rank++)
        if (window->members[rank].data.card.size)
            return rank;
    return 0;
}

int PMPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                            void *baseptr) {
    struct window *window = NEED_WINDOW(win);
    REQUIRE(window, window->flavor != MPI_WIN_FLAVOR_DYNAMIC, MPI_ERR_RMA_FLAVOR,
            "a dynamic window has no memory of its own");
    if (rank == MPI_PROC_NULL)
        rank = first_with_memory(window);
    REQUIRE_BELOW(window, rank, window->size, MPI_ERR_RANK);
    REQUIRE_POINTER(window, size);
    REQUIRE_POINTER(window, disp_unit);
    REQUIRE_POINTER(window, baseptr);
    struct member *member = &window->members[rank];
    *size = hw_target_map(&member->data) ? (MPI_Aint)member->data.card.size : 0;
    *disp_unit = member->unit;
    memcpy(baseptr, &member->data.base, sizeof member->data.base);
    return MPI_SUCCESS;
}
