/* A synchronous send can be cancelled when only its first piece has found room.
 * Ranks: 2 */
#include "turns.h"

#include "core/protocol.h"
#include "data/layout.h"

enum { FILLER, CANCELLED, LAST };
enum { SIZE = HW_ALWAYS_EAGER, WORD = 8, MEETINGS_FOR_A_RING = 40 };

static void send_and_cancel(struct hw_team *world, struct hw_link *link) {
    static char data[2 * SIZE];
    int fillers = 0;
    turn_await();
    /* These are long enough to use up the trays too. */
    for (; link->transport->has_room(link, SIZE * 3 / 4); fillers++)
        CHECK(hw_send_now(world, HW_CHANNEL_PROGRAM, 1, FILLER, data, HW_SMALL_MAX + 1));

    struct hw_layout_builder builder = {0};
    hw_layout_add_bytes(&builder, 0, WORD);
    const struct hw_layout *spaced = hw_layout_finish(&builder, 2 * (ptrdiff_t)WORD);
    struct hw_buffer buffer = hw_items(data, SIZE / WORD, spaced);
    struct hw_send send;
    hw_send_start(&send, world, HW_CHANNEL_PROGRAM, 1, CANCELLED, &buffer, HW_SEND_SYNCHRONOUS);
    CHECK_EQUAL(send.state, HW_SEND_CONTINUING);
    hw_send_cancel(&send, world);
    turn_give(fillers);
    hw_wait(world->lane, &send.done);
    CHECK(send.was_cancelled);
    send_bytes(world, HW_CHANNEL_PROGRAM, 1, LAST, NULL, 0);
    hw_layout_release(spaced);
}

static void receive_the_rest(struct hw_team *world) {
    turn_give(0);
    for (int fillers = turn_await(); fillers > 0; fillers--)
        receive_bytes(world, HW_CHANNEL_PROGRAM, 0, FILLER, NULL, 0);
    receive_bytes(world, HW_CHANNEL_PROGRAM, 0, LAST, NULL, 0);
    struct hw_status status;
    CHECK(!hw_probe(world, HW_CHANNEL_PROGRAM, 0, CANCELLED, &status, NULL));
}

int main(void) {
    struct hw_team *world = job_start(false);
    for (int i = 0; i < MEETINGS_FOR_A_RING; i++)
        job_meet(world);
    struct hw_link *link = &hw_route_to(world->lane, 1 - world->rank)->link;
    bool has_ring = link->writer.ring;
    if (has_ring) {
        turns_start(world);
        if (world->rank == 0)
            send_and_cancel(world, link);
        else
            receive_the_rest(world);
    }
    job_finish(world);
    return has_ring ? 0 : SKIPPED;
}
