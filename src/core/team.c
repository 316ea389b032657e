#include "core/team.h"

#include "base/memory.h"
#include "base/text.h"
#include "boot/boot.h"
#include "core/match.h"

/* An id, from its lowest bit: the channel (0 in a team's), the lane, whether it spreads, and 59
 * bits of hash. Among 100,000 live teams, the odds that any two clash are one in 100 million. */
enum {
    LANE_SHIFT = 1,
    SPREADS = HW_PROGRAM_LANES << LANE_SHIFT,
    FIXED_BITS = 2 * SPREADS - 1,
};

static uint64_t make_id(uint64_t hash, uint64_t lane, bool spreads) {
    return (hash & ~(uint64_t)FIXED_BITS) | lane % HW_PROGRAM_LANES << LANE_SHIFT |
           (spreads ? SPREADS : 0);
}

static uint64_t lane_of(uint64_t id) {
    return (id >> LANE_SHIFT) % HW_PROGRAM_LANES;
}

bool hw_team_id_spreads(uint64_t id) {
    return id & SPREADS;
}

uint64_t hw_team_id_named(const char *name, uint64_t number, bool spreads) {
    return make_id(hw_text_mix(hw_mix(hw_job_id, number), name), 0, spreads);
}

uint64_t hw_team_id_next(struct hw_team *parent, uint64_t color) {
    uint64_t child = ++parent->children;
    bool spreads = hw_team_id_spreads(parent->id);
    return make_id(hw_mix(hw_mix(parent->id, child), color),
                   lane_of(parent->id) + (spreads ? child : 0), spreads);
}

uint64_t hw_team_id_salted(uint64_t id, uint64_t salt) {
    return make_id(hw_mix(~id, salt), lane_of(id), hw_team_id_spreads(id));
}

uint64_t hw_team_id_fresh(bool spreads) {
    static _Atomic uint64_t drawn;
    uint64_t number = ++drawn;
    return make_id(hw_mix(hw_mix(~hw_job_id, (uint64_t)hw_job.rank), number), spreads ? number : 0,
                   spreads);
}

struct hw_team *hw_team_create(uint64_t id, struct hw_group *group, int rank) {
    struct hw_team *team = hw_allocate(sizeof *team);
    *team = (struct hw_team){.lane = hw_lane((int)lane_of(id)),
                             .group = hw_group_retain(group),
                             .rank = rank,
                             .size = group->size,
                             .id = id};
    hw_lane_enter(team->lane);
    for (enum hw_channel channel = 0; channel < HW_CHANNELS; channel++) {
        team->contexts[channel] = hw_context(team->lane, id | channel);
        team->contexts[channel]->teams++;
        team->contexts[channel]->team = team;
    }
    hw_lane_leave(team->lane);
    return team;
}

struct hw_team *hw_team_create_world(uint64_t id) {
    struct hw_group *group = hw_group_strided(0, 1, hw_job.size);
    struct hw_team *team = hw_team_create(id, group, hw_job.rank);
    hw_group_release(group);
    return team;
}

void hw_team_set_name(struct hw_team *team, const char *name) {
    hw_lane_enter(team->lane);
    free(team->name);
    team->name = hw_format("%s", name);
    hw_lane_leave(team->lane);
}

void hw_team_destroy(struct hw_team *team) {
    if (team->release_collectives)
        team->release_collectives(team);
    hw_lane_enter(team->lane);
    for (enum hw_channel channel = 0; channel < HW_CHANNELS; channel++) {
        team->contexts[channel]->teams--;
        if (team->contexts[channel]->team == team)
            team->contexts[channel]->team = NULL;
        hw_context_tidy(team->lane, team->contexts[channel]);
    }
    hw_lane_leave(team->lane);
    hw_group_release(team->group);
    free(team->name);
    free(team);
}
