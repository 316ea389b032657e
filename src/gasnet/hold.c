/* Messages that come while the program is in MPI or OpenSHMEM.
 *
 * Their handlers must run there, or a rank that waits for the answer would hang the job. But
 * programs written for separate libraries end a phase with MPI_Barrier, and count on it that no
 * handler of the next phase runs before that returns. So such messages are held for GASNet's next
 * poll, until a wait has once gone on for so long that it may depend on them. */
#include "base/clock.h"
#include "base/memory.h"
#include "gasnet/message.h"

enum {
    PATIENCE = 100 * HW_MILLISECOND,
    /* A longer gap between two polls may have been spent computing, or without a core. */
    LONGEST_GAP = PATIENCE / 8,
    MOST_HELD = 16 * HW_MIB,
};

struct held_packet {
    struct hw_list node;
    hw_packet_handler *handler;
    struct hw_link *from;
    size_t size;
    _Alignas(void *) char packet[];
};

/* Guarded by the lane. */
static struct hw_list held = HW_LIST_EMPTY(held);
static uint64_t waited, polled_at;
static bool holds_no_more;

static enum hw_progress release(struct hw_task *task) {
    (void)task;
    if (face.lane->is_delivering)
        return HW_IDLE;
    if (!thread.polls) {
        uint64_t now = hw_now();
        waited += hw_min(now - polled_at, LONGEST_GAP);
        polled_at = now;
        if (waited < PATIENCE && face.held_bytes < MOST_HELD)
            return HW_IDLE;
        holds_no_more = true;
    }
    HW_LIST_EACH (node, &held) {
        struct held_packet *first = HW_CONTAINER_OF(node, struct held_packet, node);
        first->handler(first->from, first->packet, first->size);
        free(first);
    }
    hw_list_init(&held);
    face.held_bytes = waited = 0;
    return HW_FINISHED;
}

void hold(hw_packet_handler *handler, struct hw_link *from, const void *packet, size_t size) {
    static struct hw_task task = {.advance = release, .holds_lane = true};
    if (holds_no_more && !face.held_bytes) {
        handler(from, packet, size);
        return;
    }
    if (!face.held_bytes)
        polled_at = hw_now();
    struct held_packet *copy = hw_allocate(sizeof *copy + size);
    *copy = (struct held_packet){.handler = handler, .from = from, .size = size};
    memcpy(copy->packet, packet, size);
    hw_list_append(&held, &copy->node);
    face.held_bytes += sizeof *copy + size;
    hw_task_schedule(face.lane, &task);
}
