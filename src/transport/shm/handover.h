/* Gives a descriptor from a node's first rank to its others, over an abstract Unix socket. Both
 * ends check that the other is the same user, and a taker must also know the job's secret. */
#pragma once

/* The giver publishes its socket before a boot fence, and gives after it. */
int hw_handover_listen(void);
void hw_handover_give(int listener, int descriptor, int takers);

int hw_handover_take(int giver_rank);
