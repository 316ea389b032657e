/* The map from ranks to nodes. A node is a host, or under HAWSER_RANKS_PER_NODE a part of one. */
#pragma once

#include "base/map.h"
#include "boot/launcher.h"

/* Numbers a rank's host by the lowest rank there. Call it in rank order, from an empty map. */
void hw_nodes_note_host(struct hw_map *seen, int *hosts, int rank, uint64_t identity);

/* Has the ranks tell each other their hosts, for launchers that do not. Collective. */
int *hw_nodes_exchange_hosts(void);

/* Fills the fields of hw_job that describe nodes and hosts. */
void hw_nodes_place(const struct hw_placement *placement);
