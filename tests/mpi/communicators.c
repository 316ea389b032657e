/* Random groups and communicators, against plain lists of world ranks. Ranks: 1 5 */
#include "job.h"
#include "support/random.h"

struct list {
    int count, ranks[MOST_RANKS];
};

static uint64_t seed = 1;
static int me, size;
static MPI_Group world;

static int position(const struct list *list, int rank) {
    for (int i = 0; i < list->count; i++)
        if (list->ranks[i] == rank)
            return i;
    return MPI_UNDEFINED;
}

static struct list random_list(void) {
    struct list list = {0};
    for (size_t draws = random_below(&seed, 2 * size + 1); draws > 0; draws--) {
        int rank = (int)random_below(&seed, size);
        if (position(&list, rank) < 0)
            list.ranks[list.count++] = rank;
    }
    return list;
}

static struct list append_if(struct list to, const struct list *from, const struct list *other,
                             bool inside) {
    for (int i = 0; i < from->count; i++)
        if ((position(other, from->ranks[i]) >= 0) == inside)
            to.ranks[to.count++] = from->ranks[i];
    return to;
}

static MPI_Group group_of(const struct list *list) {
    MPI_Group group;
    MPI_Group_incl(world, list->count, list->ranks, &group);
    return group;
}

static void check_and_free_group(MPI_Group group, struct list wanted) {
    int count, rank;
    MPI_Group_size(group, &count);
    MPI_Group_rank(group, &rank);
    CHECK(count == wanted.count && rank == position(&wanted, me));
    for (int i = 0; i < size; i++) {
        MPI_Group_translate_ranks(world, 1, &i, group, &rank);
        CHECK_EQUAL(rank, position(&wanted, i));
    }
    MPI_Group_free(&group);
}

static void set_operations(void) {
    struct list a = random_list(), b = random_list(), none = {0}, all = {.count = size};
    for (int i = 0; i < size; i++)
        all.ranks[i] = i;
    MPI_Group group_a = group_of(&a), group_b = group_of(&b), result;
    MPI_Group_union(group_a, group_b, &result);
    check_and_free_group(result, append_if(a, &b, &a, false));
    MPI_Group_intersection(group_a, group_b, &result);
    check_and_free_group(result, append_if(none, &a, &b, true));
    MPI_Group_difference(group_a, group_b, &result);
    check_and_free_group(result, append_if(none, &a, &b, false));
    MPI_Group_excl(world, a.count, a.ranks, &result);
    check_and_free_group(result, append_if(none, &all, &a, false));

    int likeness;
    MPI_Group_compare(group_a, group_b, &likeness);
    bool similar = a.count == b.count && append_if(a, &b, &a, false).count == a.count;
    CHECK_EQUAL(likeness, !similar                   ? MPI_UNEQUAL
                          : memcmp(&a, &b, sizeof a) ? MPI_SIMILAR
                                                     : MPI_IDENT);
    MPI_Group_free(&group_a);
    MPI_Group_free(&group_b);

    int range[1][3] = {{size - 1, 0, -1 - (int)random_below(&seed, 3)}};
    struct list stepped = {0};
    for (int rank = size - 1; rank >= 0; rank += range[0][2])
        stepped.ranks[stepped.count++] = rank;
    MPI_Group_range_incl(world, 1, range, &result);
    check_and_free_group(result, stepped);
    MPI_Group_range_excl(world, 1, range, &result);
    check_and_free_group(result, append_if(none, &all, &stepped, false));
}

static void check_and_free(MPI_Comm comm, const struct list *members, const struct list *peers) {
    CHECK_EQUAL(comm == MPI_COMM_NULL, position(members, me) < 0 || peers->count == 0);
    if (comm == MPI_COMM_NULL)
        return;
    CHECK_EQUAL(rank_in(comm), position(members, me));
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(comm, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int likeness;
    MPI_Comm_compare(comm, copy, &likeness);
    CHECK_EQUAL(likeness, MPI_CONGRUENT);
    /* It must not be matched on the copy, and is still there when its communicator goes. */
    MPI_Send(&(int){-1}, 1, MPI_INT, 0, 0, comm);
    check_peers(copy, me, peers->ranks, peers->count);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
}

static MPI_Comm split_out(MPI_Comm parent, const struct list *members) {
    MPI_Comm comm;
    int key = position(members, me);
    MPI_Comm_split(parent, key < 0 ? MPI_UNDEFINED : 3, key, &comm);
    return comm;
}

static void intracommunicators(void) {
    struct list members = random_list();
    MPI_Group group = group_of(&members);
    MPI_Comm comm;
    check_and_free(split_out(MPI_COMM_WORLD, &members), &members, &members);
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    check_and_free(comm, &members, &members);
    if (position(&members, me) >= 0) {
        MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm);
        check_and_free(comm, &members, &members);
        MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ABORT, &comm);
        check_and_free(comm, &members, &members);
    }
    MPI_Group_free(&group);
}

static void derive_from_inter(MPI_Comm inter, const struct list sides[2], int own,
                              const struct list *chosen) {
    MPI_Comm comm;
    struct list merged = append_if(sides[1], &sides[0], &sides[1], false), none = {0};
    MPI_Intercomm_merge(inter, own == 0, &comm);
    check_and_free(comm, &merged, &merged);

    struct list local = append_if(none, chosen, &sides[own], true);
    struct list remote = append_if(none, chosen, &sides[!own], true);
    check_and_free(split_out(inter, chosen), &local, &remote);
    MPI_Group group = group_of(&local);
    MPI_Comm_create(inter, group, &comm);
    check_and_free(comm, &local, &remote);
    MPI_Group_free(&group);

    MPI_Comm_remote_group(inter, &group);
    check_and_free_group(group, sides[!own]);
}

static void intercommunicators(void) {
    struct list first = random_list(), rest = random_list(), chosen = random_list(), none = {0};
    struct list sides[2] = {first, append_if(none, &rest, &first, false)};
    int own = position(&sides[0], me) < 0;
    if (sides[0].count == 0 || sides[1].count == 0)
        return;
    MPI_Comm local, inter;
    int rank = position(&sides[own], me), leader = sides[own].count - 1;
    int remote_leader = sides[!own].count - 1;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 0 ? MPI_UNDEFINED : own, rank, &local);
    if (rank < 0)
        return;
    MPI_Intercomm_create(local, leader, rank == leader ? MPI_COMM_WORLD : MPI_COMM_NULL,
                         sides[!own].ranks[remote_leader], 5, &inter);
    MPI_Comm_free(&local);
    derive_from_inter(inter, sides, own, &chosen);
    check_and_free(inter, &sides[own], &sides[!own]);

    MPI_Group groups[2] = {group_of(&sides[0]), group_of(&sides[1])};
    MPI_Intercomm_create_from_groups(groups[own], leader, groups[!own], remote_leader, "test",
                                     MPI_INFO_NULL, MPI_ERRORS_ABORT, &inter);
    check_and_free(inter, &sides[own], &sides[!own]);
    MPI_Group_free(&groups[0]);
    MPI_Group_free(&groups[1]);
}

static void hints_stay_with_their_communicator(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", " TRUE ");
    MPI_Info_set(info, "unknown", "1");
    MPI_Comm comms[2];
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comms[0]);
    MPI_Info_free(&info);
    MPI_Comm_dup(comms[0], &comms[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_get_info(comms[i], &info);
        CHECK(same_text(value_of(info, "mpi_assert_no_any_tag"), i == 0 ? "true" : "false"));
        CHECK(!value_of(info, "unknown"));
        MPI_Info_free(&info);
    }
    /* MPI_Finalize takes care of both. */
}

static void disconnecting_completes_freed_requests(void) {
    enum { BYTES = 1 << 20 };
    static char sent[BYTES], received[BYTES];
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    pattern_fill(sent, BYTES, me);
    MPI_Irecv(received, BYTES, MPI_BYTE, (me + 1) % size, 0, comm, &requests[0]);
    MPI_Isend(sent, BYTES, MPI_BYTE, (me + size - 1) % size, 0, comm, &requests[1]);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Comm_disconnect(&comm);
    CHECK(comm == MPI_COMM_NULL && pattern_holds(received, BYTES, (me + 1) % size));
}

static void bad_arguments(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Group group;
    MPI_Comm comm = MPI_COMM_WORLD;
    CHECK_FAILS(MPI_Group_incl(world, 2, (int[]){0, 0}, &group), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Group_excl(world, 1, &size, &group), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 0, 0}}, &group), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Comm_remote_group(comm, &group), MPI_ERR_COMM);
    /* Only the leader can see this, and the others must not be left waiting. */
    CHECK_FAILS(MPI_Intercomm_create(comm, 0, comm, size, 0, &comm), MPI_ERR_RANK);
}

int main(void) {
    MPI_Init(NULL, NULL);
    me = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int round = 0; round < 40; round++) {
        set_operations();
        intracommunicators();
        intercommunicators();
    }
    hints_stay_with_their_communicator();
    disconnecting_completes_freed_requests();
    bad_arguments();
    MPI_Group_free(&world);
    return MPI_Finalize();
}
