/* A rank whose blocking receives always find their messages at hand must still serve its other
 * peers, or a stream could hold up a posted receive for ever. Ranks: 3 */
#include "base/settings.h"
#include "boot/boot.h"
#include "job.h"

enum { READER, STREAMER, OTHER };
enum { FOR_A_RING = 64, STREAM = 600 };

static void stream(struct hw_team *team, int count) {
    for (int i = 0; i < count; i++) {
        if (team->rank == STREAMER)
            send_bytes(team, HW_CHANNEL_PROGRAM, READER, 0, NULL, 0);
        else if (team->rank == READER)
            receive_bytes(team, HW_CHANNEL_PROGRAM, STREAMER, 0, NULL, 0);
    }
}

int main(void) {
    struct hw_team *team = job_start(false);
    /* Crowded ranks would neither get a ring nor watch it. */
    hw_job.host_cores = hw_job.host_ranks;
    hw_crowded = false;
    stream(team, FOR_A_RING);
    job_meet(team);

    /* The launcher's fences let all messages arrive while the reader polls for none. */
    struct hw_receive posted;
    if (team->rank == READER)
        hw_receive_start(&posted, team, HW_CHANNEL_PROGRAM, OTHER, 0, &(struct hw_buffer){0});
    hw_boot_fence();
    if (team->rank == STREAMER)
        stream(team, STREAM);
    if (team->rank == OTHER)
        send_bytes(team, HW_CHANNEL_PROGRAM, READER, 0, NULL, 0);
    hw_boot_fence();
    if (team->rank == READER) {
        stream(team, STREAM);
        CHECK(hw_completion_is_done(&posted.done) || hw_job.node_count > 1 || !hw_settings.rings);
        hw_wait(team->lane, &posted.done);
    }
    return job_finish(team);
}
