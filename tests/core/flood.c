/* A flood of messages that nobody has asked for stops near the budget, and still gets through when
 * the receiver wants the one behind it.
 * Ranks: 3 */
#include "job.h"

#include "base/clock.h"

enum { BUDGET = HW_MIB, MESSAGES = 12000, SIZE = 1000, FLOOD = 1, LAST = 2 };

/* What a sender may have on its way when it is told to pause, with the cost of keeping it. */
enum { IN_FLIGHT = 6 * HW_MIB };

static void take_flood(struct hw_team *world) {
    char data[SIZE];
    while (hw_counter_read(HW_COUNTER_UNEXPECTED_BYTES) <= BUDGET)
        hw_poll(world->lane);
    for (uint64_t start = hw_now(); hw_now() - start < 30 * HW_MILLISECOND;)
        hw_poll(world->lane);
    int64_t held = hw_counter_read(HW_COUNTER_UNEXPECTED_BYTES);
    CHECK(held < BUDGET + (world->size - 1) * IN_FLIGHT || world->lane->budget.limit > BUDGET);

    for (int source = 1; source < world->size; source++) {
        receive_bytes(world, HW_CHANNEL_PROGRAM, source, LAST, NULL, 0);
        for (int i = 0; i < MESSAGES; i++) {
            receive_bytes(world, HW_CHANNEL_PROGRAM, source, FLOOD, data, SIZE);
            CHECK(pattern_holds(data, SIZE, (uint64_t)i));
        }
    }
    CHECK(world->lane->budget.limit > BUDGET);
}

int main(void) {
    setenv("HAWSER_UNEXPECTED_BUDGET", "1M", true);
    struct hw_team *world = job_start(false);
    if (world->rank == 0) {
        take_flood(world);
    } else {
        char data[SIZE];
        for (int i = 0; i < MESSAGES; i++) {
            pattern_fill(data, SIZE, (uint64_t)i);
            send_bytes(world, HW_CHANNEL_PROGRAM, 0, FLOOD, data, SIZE);
        }
        send_bytes(world, HW_CHANNEL_PROGRAM, 0, LAST, NULL, 0);
    }
    return job_finish(world);
}
