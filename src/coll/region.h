/* Regions whose targets are the ranks of a team. Both calls are collective, and block. */
#pragma once

#include "core/region/region.h"
#include "core/team.h"

/* Each rank exposes its own range, of any size. Target i is then rank i's. */
void hw_coll_region_create(struct hw_region *region, struct hw_team *team, void *base, size_t size);
/* The same for a region that the caller has opened with a target for each rank. */
void hw_coll_region_connect(struct hw_region *region, struct hw_team *team);

/* Each rank has first completed its own accesses. The memory may be freed on return. */
void hw_coll_region_destroy(struct hw_region *region, struct hw_team *team);
