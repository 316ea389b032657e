/* The budget also holds a sender that is slower than its receiver, and so never waits for room.
 * Ranks: 2 */
#include "turns.h"

enum { BUDGET = 64 * HW_KIB, SIZE = 1000, BURST = 16, MESSAGES = 2048 };

static char data[SIZE];

static void send_until_held(struct hw_team *world) {
    for (int total = 0, sent = -1; sent != 0; total += sent) {
        for (sent = 0; sent < BURST && total < MESSAGES; sent++)
            if (!hw_send_now(world, HW_CHANNEL_PROGRAM, 1, 0, data, SIZE))
                break;
        turn_give(sent);
        turn_await();
    }
}

static void pile_up_and_receive(struct hw_team *world) {
    const struct hw_budget *budget = &world->lane->budget;
    int total = 0;
    for (int sent; (sent = turn_await()) != 0; turn_give(0))
        for (total += sent; hw_counter_read(HW_COUNTER_UNEXPECTED_LENGTH) < total;)
            hw_poll(world->lane);
    /* The budget grows if this machine stalls for a second. */
    CHECK(total < MESSAGES / 2 || budget->limit > BUDGET);

    /* Taking one message shows that the pile is wanted, however many came after the pause. */
    uint64_t stalled_since = budget->stalled_since;
    receive_bytes(world, HW_CHANNEL_PROGRAM, 0, 0, data, SIZE);
    hw_poll(world->lane);
    CHECK(budget->stalled_since > stalled_since || budget->limit > BUDGET);

    while (--total > 0)
        receive_bytes(world, HW_CHANNEL_PROGRAM, 0, 0, data, SIZE);
    turn_give(0);
}

int main(void) {
    setenv("HAWSER_UNEXPECTED_BUDGET", "64K", true);
    struct hw_team *world = job_start(false);
    bool shares_memory = hw_peer_local_rank(1 - world->rank) >= 0;
    if (shares_memory) {
        turns_start(world);
        (world->rank == 0 ? send_until_held : pile_up_and_receive)(world);
    }
    job_finish(world);
    return shares_memory ? 0 : SKIPPED;
}
