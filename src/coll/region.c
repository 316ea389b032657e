#include "coll/region.h"

#include "base/memory.h"
#include "coll/coll.h"

void hw_coll_region_create(struct hw_region *region, struct hw_team *team, void *base,
                           size_t size) {
    hw_region_open(region, base, size, team->size);
    hw_coll_region_connect(region, team);
}

void hw_coll_region_connect(struct hw_region *region, struct hw_team *team) {
    struct hw_card *cards = hw_allocate((size_t)team->size * sizeof *cards);
    hw_coll_allgather(team, cards, &region->card, sizeof *cards);
    for (int rank = 0; rank < team->size; rank++)
        hw_target_connect(&region->targets[rank], hw_team_peer(team, rank), &cards[rank]);
    free(cards);
}

void hw_coll_region_destroy(struct hw_region *region, struct hw_team *team) {
    hw_coll_barrier(team);
    hw_region_close(region);
}
