/* Long messages cross between two ranks in uneven numbers, so that the trays lie now with one end
 * and now with the other, and the pieces of several messages answer each other. Ranks: 2 */
#include "job.h"

#include <string.h>

enum { ROUNDS = 60, MOST = 3, LONGEST = 900 * HW_KIB };

static char *pattern, *in[MOST];

struct burst {
    size_t count, sizes[MOST];
};

static struct burst draw_burst(uint64_t *random) {
    struct burst burst = {.count = random_below(random, MOST + 1)};
    for (size_t k = 0; k < burst.count; k++)
        burst.sizes[k] = 1 + random_below(random, LONGEST);
    return burst;
}

static void cross(struct hw_team *world, struct burst out, struct burst back, int round) {
    int peer = 1 - world->rank;
    struct hw_receive receives[MOST];
    struct hw_send sends[MOST] = {0};
    for (size_t k = 0; k < back.count; k++) {
        memset(in[k], 0, back.sizes[k] + 1);
        struct hw_buffer buffer = hw_bytes(in[k], back.sizes[k] + 1);
        hw_receive_start(&receives[k], world, HW_CHANNEL_PROGRAM, peer, 0, &buffer);
    }
    for (size_t k = 0; k < out.count; k++) {
        struct hw_buffer buffer = hw_bytes(pattern + round + k, out.sizes[k]);
        if (round % 2 || !hw_send_eagerly(world, HW_CHANNEL_PROGRAM, peer, 0, &buffer))
            hw_send_start(&sends[k], world, HW_CHANNEL_PROGRAM, peer, 0, &buffer, HW_SEND_STANDARD);
    }
    for (size_t k = 0; k < back.count; k++) {
        size_t size = back.sizes[k];
        hw_wait(world->lane, &receives[k].done);
        CHECK_EQUAL(receives[k].status.size, size);
        CHECK(memcmp(in[k], pattern + round + k, size) == 0 && in[k][size] == 0);
    }
    for (size_t k = 0; k < out.count; k++)
        hw_wait(world->lane, &sends[k].done);
}

int main(void) {
    struct hw_team *world = job_start(false);
    pattern = malloc(LONGEST + ROUNDS + MOST);
    pattern_fill(pattern, LONGEST + ROUNDS + MOST, 1);
    for (int k = 0; k < MOST; k++)
        in[k] = malloc(LONGEST + 1);
    uint64_t random = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct burst bursts[2];
        bursts[0] = draw_burst(&random);
        bursts[1] = draw_burst(&random);
        cross(world, bursts[world->rank], bursts[1 - world->rank], round);
    }
    free(pattern);
    for (int k = 0; k < MOST; k++)
        free(in[k]);
    return job_finish(world);
}
