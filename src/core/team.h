/* A team is a group that can communicate, apart from every other team.
 *
 * Its members create it independently, at any time, with the same 64-bit id; messages that come
 * before that wait. An id is derived, or drawn by one member and told to the rest, so a team needs
 * no parent and often no agreement. The id also says which lane the team lives on. */
#pragma once

#include "core/group.h"
#include "core/lane.h"

/* Each channel matches its own messages. */
enum hw_channel { HW_CHANNEL_PROGRAM, HW_CHANNEL_COLLECTIVE, HW_CHANNELS };

struct hw_team {
    struct hw_lane *lane;
    struct hw_group *group;
    int rank, size;
    struct hw_context *contexts[HW_CHANNELS];
    uint64_t id;
    uint64_t children; /* ids derived so far */
    char *name;        /* or NULL; guarded by the lane */

    bool is_lasting; /* made for many collectives; all members say the same, before the first */

    /* What the collectives keep for the team, and how they let go of it. */
    struct hw_collectives *collectives;
    void (*release_collectives)(struct hw_team *team);
};

/* An id that every process computes alike from a name and a number, on lane 0. If it `spreads`,
 * its descendants take turns over the lanes, which suits threads; all members must agree on that.
 */
uint64_t hw_team_id_named(const char *name, uint64_t number, bool spreads);
/* The id of the parent's next child. Every member of the parent calls this, in the same order;
 * children that are made together differ by `color`. */
uint64_t hw_team_id_next(struct hw_team *parent, uint64_t color);
/* An id on the same lane as `id` that depends on the two arguments alone. */
uint64_t hw_team_id_salted(uint64_t id, uint64_t salt);
/* An id that no other call, in any process, returns. */
uint64_t hw_team_id_fresh(bool spreads);
bool hw_team_id_spreads(uint64_t id);

/* Local, and takes a reference to the group. Messages go to ranks of `group` and show `rank` as
 * their source, so a team that bridges two groups is made from the other side's group. */
struct hw_team *hw_team_create(uint64_t id, struct hw_group *group, int rank);
/* All ranks of the job. */
struct hw_team *hw_team_create_world(uint64_t id);
/* What reports call the team. The name is copied. */
void hw_team_set_name(struct hw_team *team, const char *name);
/* Local. Sends and receives that are under way still complete. */
void hw_team_destroy(struct hw_team *team);

HW_INLINE int hw_team_peer(const struct hw_team *team, int rank) {
    return hw_group_peer(team->group, rank);
}
