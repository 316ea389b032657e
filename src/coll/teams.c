/* Ways to make teams. */
#include "coll/coll.h"

#include "base/memory.h"
#include "core/message.h"
#include "core/wait.h"

struct hw_team *hw_coll_duplicate(struct hw_team *parent) {
    return hw_team_create(hw_team_id_next(parent, 0), parent->group, parent->rank);
}

/* What a rank tells the others. Once the colors have been sifted, the first field is a rank. */
struct choice {
    union {
        int color, rank;
    };
    int key;
};

/* A team of up to this many ranks is split without allocating. */
enum { FEW_RANKS = 64 };

static int compare_choices(const void *left, const void *right) {
    const struct choice *a = left;
    const struct choice *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->rank - b->rank;
}

static struct hw_team *join(struct hw_team *parent, uint64_t id, struct choice *choices,
                            int color) {
    int size = 0;
    for (int rank = 0; rank < parent->size; rank++)
        if (choices[rank].color == color)
            choices[size++] = (struct choice){.rank = rank, .key = choices[rank].key};
    qsort(choices, (size_t)size, sizeof *choices, compare_choices);

    int *peers = (int *)choices; /* each lands on a choice that has been read */
    int own_rank = 0;
    for (int rank = 0; rank < size; rank++) {
        if (choices[rank].rank == parent->rank)
            own_rank = rank;
        peers[rank] = hw_team_peer(parent, choices[rank].rank);
    }
    struct hw_group *group = hw_group_listed(peers, size);
    struct hw_team *team = hw_team_create(id, group, own_rank);
    hw_group_release(group);
    return team;
}

/* One allgather of 8 bytes, and a sort of the own color. */
struct hw_team *hw_coll_split(struct hw_team *parent, int color, int key) {
    struct choice few[FEW_RANKS];
    struct choice *choices =
        parent->size <= FEW_RANKS ? few : hw_allocate((size_t)parent->size * sizeof *choices);
    hw_coll_allgather(parent, choices, &(struct choice){.color = color, .key = key},
                      sizeof *choices);
    uint64_t id = hw_team_id_next(parent, (uint64_t)color);
    struct hw_team *team = color < 0 ? NULL : join(parent, id, choices, color);
    if (choices != few)
        free(choices);
    return team;
}

/* Rank 0 draws the id, and it goes down a binary tree. These are plain messages, because those of
 * the next meeting may come before this one's team is gone. */
uint64_t hw_coll_agree_on_id(uint64_t meeting, struct hw_group *group, int rank) {
    struct hw_team *team =
        hw_team_create(hw_team_id_salted(meeting, hw_group_hash(group)), group, rank);
    uint64_t id = 0;
    struct hw_buffer buffer = hw_bytes(&id, sizeof id);
    if (rank == 0)
        id = hw_team_id_fresh(hw_team_id_spreads(meeting));
    else
        hw_receive_wait(team, HW_CHANNEL_COLLECTIVE, (rank - 1) / 2, 0, &buffer);
    for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < team->size; child++) {
        struct hw_send send;
        hw_send_start(&send, team, HW_CHANNEL_COLLECTIVE, child, 0, &buffer, HW_SEND_STANDARD);
        hw_wait(team->lane, &send.done);
    }
    hw_team_destroy(team);
    return id;
}
