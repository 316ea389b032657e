/* An exchange as each rank sees its own pieces. */
#include "mpi/io/exchange.h"

#include "coll/coll.h"
#include "data/slice.h"
#include "mpi/io/aggregator.h"

#include <string.h>

/* This rank's bytes of one stripe, which end where the next share starts. */
struct share {
    uint64_t stripe, next_stripe;
    size_t start; /* in the stream */
};

/* A share that is under way. */
struct flight {
    struct notice *notice;
    struct hw_send notice_send;
    struct hw_buffer memory;
    union {
        struct hw_completion done;
        struct hw_send send;
        struct hw_receive receive;
    };
};

struct exchange {
    struct file *file;
    enum direction direction;
    struct hw_buffer place, memory;
    size_t moved;

    struct share *shares;
    size_t share_count, launched, landed;
    struct flight *flights; /* a ring */
    size_t flight_count;

    struct hw_coll introduction;
    struct hw_completion introduced;
    uint64_t *first_stripes; /* this rank's with each other one, and then theirs here */
    struct aggregator *aggregator;
};

static int aggregator_of(const struct file *file, uint64_t stripe) {
    uint64_t count = (uint64_t)file->hints.aggregators;
    return (int)(stripe % count * (uint64_t)file->team->size / count);
}

static void list_shares(struct exchange *exchange) {
    const struct hw_buffer *place = &exchange->place;
    size_t stripe_size = exchange->file->hints.stripe_size, capacity = 0, count = 0;
    struct share *shares = NULL;
    for (size_t start = 0;; count++) {
        shares = hw_grow(shares, &capacity, count + 1, sizeof *shares);
        shares[count].start = start;
        if (start == place->size)
            break;
        shares[count].stripe = (uintptr_t)hw_buffer_address(place, start) / stripe_size;
        start = hw_buffer_size_below(place, start, (shares[count].stripe + 1) * stripe_size);
    }
    for (size_t i = count; i-- > 0;) {
        uint64_t *first = &exchange->first_stripes[aggregator_of(exchange->file, shares[i].stripe)];
        shares[i].next_stripe = *first;
        *first = shares[i].stripe;
    }
    exchange->shares = shares;
    exchange->share_count = count;
}

struct exchange *exchange_start(struct file *file, enum direction direction, struct hw_buffer place,
                                struct hw_buffer memory) {
    size_t ranks = (size_t)file->team->size;
    struct exchange *exchange = hw_allocate(sizeof *exchange);
    uint64_t *firsts = hw_allocate(2 * ranks * sizeof *firsts);
    *exchange = (struct exchange){.file = file,
                                  .direction = direction,
                                  .place = place,
                                  .memory = memory,
                                  .first_stripes = firsts};
    for (size_t rank = 0; rank < ranks; rank++)
        firsts[rank] = NO_STRIPE;
    list_shares(exchange);
    /* Every aggregator then has its next share at hand when it is done with one. */
    exchange->flight_count = hw_min(exchange->share_count, 2 * (size_t)file->hints.aggregators);
    exchange->flights = hw_allocate((exchange->flight_count + 1) * sizeof *exchange->flights);

    exchange->introduction.call =
        (struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                              .send = hw_parts_packed(firsts, sizeof *firsts),
                              .receive = hw_parts_packed(firsts + ranks, sizeof *firsts)};
    hw_coll_start(&exchange->introduction, file->team, &exchange->introduced);
    return exchange;
}

static struct hw_buffer write_notice(struct hw_buffer place, uint64_t next_stripe) {
    size_t layout_size = 0;
    void *layout = place.layout ? hw_layout_encode(place.layout, &layout_size) : NULL;
    struct notice *notice = hw_allocate(sizeof *notice + layout_size);
    *notice = (struct notice){next_stripe, (uintptr_t)place.base, place.size};
    if (layout)
        memcpy(notice + 1, layout, layout_size);
    free(layout);
    return hw_bytes(notice, sizeof *notice + layout_size);
}

static void launch(struct exchange *exchange, const struct share *share, struct flight *flight) {
    struct hw_team *team = exchange->file->exchange_team;
    int rank = aggregator_of(exchange->file, share->stripe);
    size_t size = share[1].start - share->start;
    struct hw_buffer place = hw_buffer_slice(&exchange->place, share->start, size);
    struct hw_buffer notice = write_notice(place, share->next_stripe);
    hw_layout_release(place.layout);
    flight->notice = (struct notice *)notice.base;
    hw_send_start(&flight->notice_send, team, HW_CHANNEL_COLLECTIVE, rank, TAG_NOTICE, &notice,
                  HW_SEND_STANDARD);

    /* A synchronous send keeps a fast rank from flooding a slow disk's aggregator. */
    flight->memory = hw_buffer_slice(&exchange->memory, share->start, size);
    if (exchange->direction == WRITE)
        hw_send_start(&flight->send, team, HW_CHANNEL_COLLECTIVE, rank, TAG_SHARE, &flight->memory,
                      HW_SEND_SYNCHRONOUS);
    else
        hw_receive_start(&flight->receive, team, HW_CHANNEL_COLLECTIVE, rank, TAG_SHARE,
                         &flight->memory);
}

static bool land(struct exchange *exchange, struct flight *flight) {
    if (!hw_completion_is_done(&flight->done) || !hw_completion_is_done(&flight->notice_send.done))
        return false;
    exchange->moved +=
        exchange->direction == WRITE ? flight->memory.size : flight->receive.status.size;
    hw_layout_release(flight->memory.layout);
    free(flight->notice);
    return true;
}

static struct flight *flight_of(const struct exchange *exchange, size_t share) {
    return &exchange->flights[share % exchange->flight_count];
}

static bool advance_shares(struct exchange *exchange) {
    size_t before = exchange->landed + exchange->launched;
    while (exchange->landed < exchange->launched &&
           land(exchange, flight_of(exchange, exchange->landed)))
        exchange->landed++;
    size_t limit = hw_min(exchange->share_count, exchange->landed + exchange->flight_count);
    for (; exchange->launched < limit; exchange->launched++)
        launch(exchange, &exchange->shares[exchange->launched],
               flight_of(exchange, exchange->launched));
    return exchange->landed + exchange->launched != before;
}

enum hw_progress exchange_advance(struct exchange *exchange) {
    bool advanced = advance_shares(exchange);
    enum hw_progress progress = HW_IDLE;
    if (hw_completion_is_done(&exchange->introduced)) {
        if (!exchange->aggregator)
            exchange->aggregator =
                aggregator_start(exchange->file, exchange->direction,
                                 exchange->first_stripes + exchange->file->team->size);
        progress = aggregator_advance(exchange->aggregator);
    }
    if (progress == HW_FINISHED && exchange->landed == exchange->share_count)
        return HW_FINISHED;
    return advanced || progress == HW_ADVANCED ? HW_ADVANCED : HW_IDLE;
}

struct outcome exchange_finish(struct exchange *exchange) {
    struct outcome outcome = {exchange->moved, aggregator_finish(exchange->aggregator)};
    free(exchange->first_stripes);
    free(exchange->flights);
    free(exchange->shares);
    free(exchange);
    return outcome;
}
