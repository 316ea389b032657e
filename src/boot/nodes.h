/* The map from ranks to nodes. A node is a host, or under HAWSER_RANKS_PER_NODE a part of one. */
#pragma once

#include "boot/launcher.h"

/* Has the ranks tell each other their hosts, for launchers that do not. Collective. */
int *hw_nodes_exchange_hosts(void);

/* Fills the fields of hw_job that describe nodes and hosts. */
void hw_nodes_place(const struct hw_placement *placement);
