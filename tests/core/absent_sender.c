/* A large message arrives while its sender stays out of the library, wherever the kernel may copy.
 * Enough are sent that every way of moving one gets its turn.
 * Ranks: 2 */
#include "turns.h"

#include "transport/shm/kernel_copy.h"

enum { MESSAGES = 40, SIZE = 700 * HW_KIB + 13 };

static void send_and_stay_away(struct hw_team *world, char *data) {
    for (int i = 0; i < MESSAGES; i++) {
        struct hw_send send;
        struct hw_buffer buffer = hw_bytes(data, SIZE);
        pattern_fill(data, SIZE, (uint64_t)i);
        hw_send_start(&send, world, HW_CHANNEL_PROGRAM, 1, 1, &buffer, HW_SEND_STANDARD);
        turn_await();
        hw_wait(world->lane, &send.done);
    }
}

static void receive_and_call_back(struct hw_team *world, char *data) {
    for (int i = 0; i < MESSAGES; i++) {
        receive_bytes(world, HW_CHANNEL_PROGRAM, 0, 1, data, SIZE);
        CHECK(pattern_holds(data, SIZE, (uint64_t)i));
        turn_give(0);
    }
    CHECK_EQUAL(hw_counter_read(HW_COUNTER_KERNEL_COPY_BYTES), MESSAGES * SIZE);
}

int main(void) {
    struct hw_team *world = job_start(false);
    turns_start(world);
    bool can_fetch = hw_kernel_copy_allowed(hw_peer_local_rank(1 - world->rank));
    char *data = malloc(SIZE);
    if (can_fetch && world->rank == 0)
        send_and_stay_away(world, data);
    else if (can_fetch)
        receive_and_call_back(world, data);
    free(data);
    job_finish(world);
    return can_fetch ? 0 : SKIPPED;
}
