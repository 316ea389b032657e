/* The launcher's end of PMI-1. It serves MPICH's clients too. */
#pragma once

#include "boot/supervise.h"

void hw_pmi_server_start(const struct hw_plan *plan, struct hw_ward *wards);
/* Answers what the rank has sent so far, and closes its socket at the end of the stream. */
void hw_pmi_server_serve(int rank);
bool hw_pmi_server_has_open_fence(void);
