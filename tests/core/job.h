/* Start-up and blocking calls for tests that use the core with no face. */
#pragma once

#include "core/core.h"
#include "core/message.h"
#include "core/wait.h"
#include "support/check.h"
#include "support/random.h"

static inline struct hw_team *job_start(bool threaded) {
    hw_core_start(threaded);
    return hw_team_create_world(hw_team_id_named("test", 0, threaded));
}

static inline void send_bytes(struct hw_team *team, enum hw_channel channel, int rank, int tag,
                              const void *data, size_t size) {
    struct hw_send send;
    struct hw_buffer buffer = hw_bytes(data, size);
    hw_send_start(&send, team, channel, rank, tag, &buffer, HW_SEND_STANDARD);
    hw_wait(team->lane, &send.done);
}

static inline struct hw_status receive_bytes(struct hw_team *team, enum hw_channel channel,
                                             int source, int tag, void *data, size_t size) {
    struct hw_buffer buffer = hw_bytes(data, size);
    return hw_receive_wait(team, channel, source, tag, &buffer);
}

static inline void job_meet(struct hw_team *team) {
    for (int distance = 1; distance < team->size; distance *= 2) {
        int from = (team->rank + team->size - distance) % team->size;
        send_bytes(team, HW_CHANNEL_COLLECTIVE, (team->rank + distance) % team->size, 0, NULL, 0);
        receive_bytes(team, HW_CHANNEL_COLLECTIVE, from, 0, NULL, 0);
    }
}

static inline int job_finish(struct hw_team *world) {
    job_meet(world);
    hw_team_destroy(world);
    hw_core_stop();
    return 0;
}
