/* Groups. Each call takes time in proportion to the sizes of its groups, at most. */
#include "mpi/comm/group.h"

#include "boot/boot.h"

static struct group empty;

static void predefine(void) {
    empty.members = hw_group_strided(0, 1, 0);
    handle_place(KIND_GROUP, ID_OF(MPI_GROUP_EMPTY), &empty);
}

MODULE(.load = predefine)

MPI_Group group_hand_over(struct hw_group *members, struct session *session) {
    if (members->size == 0) {
        hw_group_release(members);
        return MPI_GROUP_EMPTY;
    }
    struct group group = {members, session_hold(session)};
    return HANDLE_OF(MPI_Group, handle_add(KIND_GROUP, hw_duplicate(&group, sizeof group)));
}

int PMPI_Group_free(MPI_Group *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct group *group = NEED_GROUP(NULL, *handle);
    if (group != &empty) {
        handle_remove(KIND_GROUP, ID_OF(*handle));
        hw_group_release(group->members);
        session_release(group->session);
        free(group);
    }
    *handle = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}

int PMPI_Group_size(MPI_Group handle, int *size) {
    struct group *group = NEED_GROUP(NULL, handle);
    REQUIRE_POINTER(group->session, size);
    *size = group->members->size;
    return MPI_SUCCESS;
}

static int rank_or_undefined(struct hw_group *members, int peer) {
    int rank = hw_group_rank(members, peer);
    return rank < 0 ? MPI_UNDEFINED : rank;
}

int PMPI_Group_rank(MPI_Group handle, int *rank) {
    struct group *group = NEED_GROUP(NULL, handle);
    REQUIRE_POINTER(group->session, rank);
    *rank = rank_or_undefined(group->members, hw_job.rank);
    return MPI_SUCCESS;
}

int PMPI_Group_translate_ranks(MPI_Group from_handle, int n, const int ranks[], MPI_Group to_handle,
                               int translated[]) {
    struct group *from = NEED_GROUP(NULL, from_handle);
    struct session *on = from->session;
    struct group *to = NEED_GROUP(on, to_handle);
    REQUIRE_NOT_NEGATIVE(on, n, MPI_ERR_ARG);
    REQUIRE_ARRAY(on, ranks, n);
    REQUIRE_ARRAY(on, translated, n);
    for (int i = 0; i < n; i++) {
        int rank = ranks[i];
        if (rank != MPI_PROC_NULL) {
            REQUIRE_BELOW(on, rank, from->members->size, MPI_ERR_RANK);
            rank = rank_or_undefined(to->members, hw_group_peer(from->members, rank));
        }
        translated[i] = rank;
    }
    return MPI_SUCCESS;
}

int group_compare(struct hw_group *a, struct hw_group *b) {
    if (a->size != b->size)
        return MPI_UNEQUAL;
    int result = MPI_IDENT;
    for (int rank = 0; a != b && rank < a->size; rank++) {
        int peer = hw_group_peer(a, rank);
        if (peer == hw_group_peer(b, rank))
            continue;
        if (hw_group_rank(b, peer) < 0)
            return MPI_UNEQUAL;
        result = MPI_SIMILAR;
    }
    return result;
}

int PMPI_Group_compare(MPI_Group handle_a, MPI_Group handle_b, int *result) {
    struct group *a = NEED_GROUP(NULL, handle_a);
    struct group *b = NEED_GROUP(a->session, handle_b);
    REQUIRE_POINTER(a->session, result);
    *result = group_compare(a->members, b->members);
    return MPI_SUCCESS;
}

/* Returns the new count. */
static int append_filtered(int *peers, int count, struct hw_group *members, struct hw_group *other,
                           bool inside) {
    for (int rank = 0; rank < members->size; rank++) {
        int peer = hw_group_peer(members, rank);
        if ((hw_group_rank(other, peer) >= 0) == inside)
            peers[count++] = peer;
    }
    return count;
}

/* Frees the list. */
static struct hw_group *group_of_list(int *peers, int count) {
    struct hw_group *members = hw_group_listed(peers, count);
    free(peers);
    return members;
}

struct hw_group *group_filter(struct hw_group *members, struct hw_group *other, bool inside) {
    int *peers = hw_allocate_zeroed(members->size, sizeof *peers);
    return group_of_list(peers, append_filtered(peers, 0, members, other, inside));
}

struct hw_group *group_unite(struct hw_group *first, struct hw_group *second) {
    int *peers = hw_allocate_zeroed((size_t)first->size + second->size, sizeof *peers);
    int count = append_filtered(peers, 0, first, empty.members, false);
    return group_of_list(peers, append_filtered(peers, count, second, first, false));
}

enum set_operation { UNION, INTERSECTION, DIFFERENCE };

static int combine(enum set_operation operation, MPI_Group handle_a, MPI_Group handle_b,
                   MPI_Group *result) {
    struct group *a = NEED_GROUP(NULL, handle_a);
    struct group *b = NEED_GROUP(a->session, handle_b);
    REQUIRE_POINTER(a->session, result);
    struct hw_group *members =
        operation == UNION ? group_unite(a->members, b->members)
                           : group_filter(a->members, b->members, operation == INTERSECTION);
    *result = group_hand_over(members, a == &empty ? b->session : a->session);
    return MPI_SUCCESS;
}

int PMPI_Group_union(MPI_Group a, MPI_Group b, MPI_Group *result) {
    return combine(UNION, a, b, result);
}

int PMPI_Group_intersection(MPI_Group a, MPI_Group b, MPI_Group *result) {
    return combine(INTERSECTION, a, b, result);
}

int PMPI_Group_difference(MPI_Group a, MPI_Group b, MPI_Group *result) {
    return combine(DIFFERENCE, a, b, result);
}

/* Distinct ranks of a group, as the user has listed them. */
struct selection {
    struct group *group;
    bool *is_selected;
    int *peers;
    int count;
};

static int select_rank(struct selection *selection, int rank, int repeat_class) {
    struct group *group = selection->group;
    REQUIRE_BELOW(group->session, rank, group->members->size, MPI_ERR_RANK);
    REQUIRE(group->session, !selection->is_selected[rank], repeat_class, "rank %d is listed twice",
            rank);
    selection->is_selected[rank] = true;
    selection->peers[selection->count++] = hw_group_peer(group->members, rank);
    return MPI_SUCCESS;
}

static int select_ranks(struct selection *selection, int n, const void *list) {
    for (int i = 0; i < n; i++)
        TRY(select_rank(selection, ((const int *)list)[i], MPI_ERR_RANK));
    return MPI_SUCCESS;
}

static int select_ranges(struct selection *selection, int n, const void *list) {
    for (const int *range = list; n > 0; n--, range += 3) {
        long first = range[0], last = range[1], stride = range[2];
        REQUIRE(selection->group->session, stride != 0 && (last - first) * stride >= 0, MPI_ERR_ARG,
                "stride %ld does not lead from rank %ld to rank %ld", stride, first, last);
        for (long step = 0; step <= (last - first) / stride; step++)
            TRY(select_rank(selection, (int)(first + step * stride), MPI_ERR_ARG));
    }
    return MPI_SUCCESS;
}

static void invert(struct selection *selection) {
    struct hw_group *members = selection->group->members;
    selection->count = 0;
    for (int rank = 0; rank < members->size; rank++)
        if (!selection->is_selected[rank])
            selection->peers[selection->count++] = hw_group_peer(members, rank);
}

static int make_subgroup(MPI_Group handle, int (*select)(struct selection *, int, const void *),
                         int n, const void *ranks, bool exclude, MPI_Group *result) {
    struct group *group = NEED_GROUP(NULL, handle);
    REQUIRE_NOT_NEGATIVE(group->session, n, MPI_ERR_ARG);
    REQUIRE_ARRAY(group->session, ranks, n);
    REQUIRE_POINTER(group->session, result);
    struct selection selection = {
        .group = group,
        .is_selected = hw_allocate_zeroed(group->members->size, sizeof(bool)),
        .peers = hw_reallocate(NULL, group->members->size, sizeof(int)),
    };
    int error = select(&selection, n, ranks);
    if (!error) {
        if (exclude)
            invert(&selection);
        *result =
            group_hand_over(hw_group_listed(selection.peers, selection.count), group->session);
    }
    free(selection.is_selected);
    free(selection.peers);
    return error;
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *result) {
    return make_subgroup(group, select_ranks, n, ranks, false, result);
}

int PMPI_Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *result) {
    return make_subgroup(group, select_ranks, n, ranks, true, result);
}

int PMPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *result) {
    return make_subgroup(group, select_ranges, n, ranges, false, result);
}

int PMPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *result) {
    return make_subgroup(group, select_ranges, n, ranges, true, result);
}
