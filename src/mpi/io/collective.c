/* The stages of a collective access. They run as a task, for blocking calls too. */
#include "data/slice.h"
#include "mpi/io/exchange.h"
#include "mpi/io/operation.h"

enum {
    FEWEST_PIECES = 32, /* in all ranks; fewer are not worth an exchange's messages */
    /* From these sizes on, a piece's own system call costs less than moving it to another rank. */
    LONG_PIECE = 512 * HW_KIB,
    LONG_PIECE_OF_LOCAL_READ = 4 * HW_KIB,
};

/* What the vote sums up. */
enum { RANKS, PIECES };

static void start_allreduce(struct collective *collective, enum hw_op op) {
    collective->reduction = hw_reduction_of(op, HW_INT64);
    collective->coll.call =
        (struct hw_coll_call){.kind = HW_COLL_ALLREDUCE,
                              .send.buffer = hw_bytes(collective->own, sizeof collective->own),
                              .receive.buffer = hw_bytes(collective->all, sizeof collective->all),
                              .reduction = &collective->reduction};
    hw_coll_start(&collective->coll, collective->operation->file->team, &collective->coll_done);
}

static enum hint_switch hint_of(const struct operation *operation) {
    const struct file *file = operation->file;
    /* A rank's access is atomic only if it makes it alone, under one lock. */
    return file->disk.is_atomic ? HINT_NEVER : file->hints.exchange[operation->direction];
}

static bool wants_exchange(const struct operation *operation, size_t pieces) {
    const struct hw_buffer *place = &operation->place;
    enum hint_switch hint = hint_of(operation);
    if (place->size == 0 || hint == HINT_NEVER || hw_layout_order(place->layout) != HW_ASCENDING)
        return false;
    if (hint == HINT_ALWAYS)
        return true;
    if (operation->direction == WRITE || !operation->file->disk.is_local)
        return place->size / pieces < LONG_PIECE;
    /* Reading the gaps too beats an exchange while they are no larger than the data. */
    struct extent extent = place_extent(place);
    return place->size / pieces < LONG_PIECE_OF_LOCAL_READ &&
           extent.end - extent.start - place->size > place->size;
}

static void vote(struct collective *collective) {
    const struct hw_layout *layout = collective->operation->place.layout;
    size_t pieces = layout ? layout->blocks : 1;
    collective->wants_exchange = wants_exchange(collective->operation, pieces);
    collective->own[RANKS] = collective->wants_exchange;
    collective->own[PIECES] = collective->wants_exchange ? (int64_t)pieces : 0;
    start_allreduce(collective, HW_OP_SUM);
}

/* Returns whether an exchange has begun. */
static bool follow_vote(struct collective *collective) {
    struct operation *operation = collective->operation;
    bool exchanges = hint_of(operation) == HINT_ALWAYS ||
                     (collective->all[RANKS] > 1 && collective->all[PIECES] >= FEWEST_PIECES);
    bool joins = exchanges && collective->wants_exchange;
    if (exchanges)
        collective->exchange =
            exchange_start(operation->file, operation->direction,
                           joins ? operation->place : hw_bytes(NULL, 0), operation->memory);
    if (!joins)
        operation->outcome = disk_transfer(&operation->file->disk, operation->direction,
                                           &operation->place, &operation->memory);
    return exchanges;
}

static void share_errors(struct collective *collective) {
    struct outcome outcome = exchange_finish(collective->exchange);
    if (collective->wants_exchange)
        collective->operation->outcome.moved = outcome.moved;
    collective->own[0] = outcome.error;
    start_allreduce(collective, HW_OP_MAX);
}

/* Nobody knows whose bytes an aggregator failed to move, so all ranks hear of it. */
static void take_errors(struct collective *collective) {
    if (collective->all[0])
        collective->operation->outcome = (struct outcome){.error = (int)collective->all[0]};
}

/* Goes on to the next stage, if the present one is over. */
static enum hw_progress step(struct collective *collective) {
    if (!hw_completion_is_done(&collective->coll_done))
        return HW_IDLE;
    switch (collective->stage) {
    case AWAITING_TURN:
        if (collective->operation->file->collectives_ended != collective->turn)
            return HW_IDLE;
        vote(collective);
        break;
    case VOTING:
        if (!follow_vote(collective))
            return HW_FINISHED;
        break;
    case EXCHANGING: {
        enum hw_progress progress = exchange_advance(collective->exchange);
        if (progress != HW_FINISHED)
            return progress;
        share_errors(collective);
        break;
    }
    case SHARING_ERRORS:
        take_errors(collective);
        return HW_FINISHED;
    }
    collective->stage++;
    return HW_ADVANCED;
}

static enum hw_progress advance(struct hw_task *task) {
    struct collective *collective = HW_CONTAINER_OF(task, struct collective, task);
    enum hw_progress progress = step(collective);
    if (progress == HW_FINISHED)
        collective->operation->file->collectives_ended++;
    return progress;
}

void collective_start(struct collective *collective, struct operation *operation) {
    struct file *file = operation->file;
    *collective = (struct collective){.operation = operation,
                                      .task = {.advance = advance, .done = &operation->done},
                                      .turn = file->collectives_started++};
    hw_completion_init(&operation->done, 1);
    step(collective); /* at most casts the vote, which the others may be waiting for */
    hw_task_start(file->team->lane, &collective->task);
}
