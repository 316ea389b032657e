#include "mpi/io/aggregator.h"

#include "data/slice.h"
#include "mpi/io/coverage.h"

/* A rank that has a share of the present stripe. */
struct client {
    int rank;
    struct hw_buffer notice; /* once it is being received */
    struct hw_buffer place;
    union { /* first for the notice, then for the share */
        struct hw_completion done;
        struct hw_send send;
        struct hw_receive receive;
    };
};

struct aggregator {
    struct file *file;
    enum direction direction;
    uint64_t *next_stripes;
    int error;

    enum { CHOOSING, HEARING, MOVING, OVER } stage;
    struct client *clients;
    size_t client_count, client_capacity;
    size_t ready; /* clients that are through the stage */

    /* What the shares of the stripe span, and those bytes of the file. */
    struct extent extent;
    char *image;
    size_t image_size;
};

struct aggregator *aggregator_start(struct file *file, enum direction direction,
                                    uint64_t *next_stripes) {
    struct aggregator *aggregator = hw_allocate_zeroed(1, sizeof *aggregator);
    aggregator->file = file;
    aggregator->direction = direction;
    aggregator->next_stripes = next_stripes;
    return aggregator;
}

/* Returns false if no stripe is left. */
static bool choose_stripe(struct aggregator *aggregator) {
    int ranks = aggregator->file->team->size;
    uint64_t stripe = NO_STRIPE;
    for (int rank = 0; rank < ranks; rank++)
        stripe = hw_min(stripe, aggregator->next_stripes[rank]);
    if (stripe == NO_STRIPE)
        return false;

    aggregator->client_count = 0;
    aggregator->extent = (struct extent){SIZE_MAX, 0};
    for (int rank = 0; rank < ranks; rank++) {
        if (aggregator->next_stripes[rank] != stripe)
            continue;
        aggregator->clients = hw_grow(aggregator->clients, &aggregator->client_capacity,
                                      aggregator->client_count + 1, sizeof *aggregator->clients);
        aggregator->clients[aggregator->client_count++] = (struct client){.rank = rank};
    }
    return true;
}

static void take_notice(struct aggregator *aggregator, struct client *client) {
    struct notice *notice = (struct notice *)client->notice.base;
    client->place = hw_bytes((void *)(uintptr_t)notice->base, notice->size);
    if (client->notice.size > sizeof *notice)
        client->place.layout = hw_layout_decode(notice + 1);
    aggregator->next_stripes[client->rank] = notice->next_stripe;
    free(notice);

    struct extent own = place_extent(&client->place), *all = &aggregator->extent;
    *all = (struct extent){hw_min(all->start, own.start), hw_max(all->end, own.end)};
}

static bool hear(struct aggregator *aggregator, struct client *client) {
    if (!client->notice.base) {
        struct hw_status status;
        struct hw_arrival *arrival;
        if (!hw_probe(aggregator->file->exchange_team, HW_CHANNEL_COLLECTIVE, client->rank,
                      TAG_NOTICE, &status, &arrival))
            return false;
        client->notice = hw_bytes(hw_allocate(status.size), status.size);
        hw_receive_claimed(&client->receive, arrival, &client->notice);
    }
    if (!hw_completion_is_done(&client->done))
        return false;
    take_notice(aggregator, client);
    return true;
}

static struct hw_buffer in_image(const struct aggregator *aggregator, struct hw_buffer place) {
    return place_within(place, aggregator->image, aggregator->extent.start);
}

/* After an error it only goes through the motions, so that the others can end. */
static size_t transfer(struct aggregator *aggregator, struct hw_buffer place) {
    if (aggregator->error)
        return 0;
    struct hw_buffer memory = in_image(aggregator, place);
    struct outcome outcome =
        disk_transfer(&aggregator->file->disk, aggregator->direction, &place, &memory);
    aggregator->error = outcome.error;
    return outcome.moved;
}

static void send_shares(struct aggregator *aggregator) {
    struct extent extent = aggregator->extent;
    size_t found = transfer(aggregator, hw_bytes((void *)extent.start, extent.end - extent.start));
    for (size_t i = 0; i < aggregator->client_count; i++) {
        struct client *client = &aggregator->clients[i];
        struct hw_buffer share = in_image(aggregator, client->place);
        share.size = hw_buffer_size_below(&client->place, 0, extent.start + found);
        hw_send_start(&client->send, aggregator->file->exchange_team, HW_CHANNEL_COLLECTIVE,
                      client->rank, TAG_SHARE, &share, HW_SEND_STANDARD);
    }
}

static void receive_shares(struct aggregator *aggregator) {
    for (size_t i = 0; i < aggregator->client_count; i++) {
        struct client *client = &aggregator->clients[i];
        struct hw_buffer share = in_image(aggregator, client->place);
        hw_receive_start(&client->receive, aggregator->file->exchange_team, HW_CHANNEL_COLLECTIVE,
                         client->rank, TAG_SHARE, &share);
    }
}

static void start_moving(struct aggregator *aggregator) {
    size_t size = aggregator->extent.end - aggregator->extent.start;
    if (size > aggregator->image_size) {
        free(aggregator->image);
        aggregator->image = hw_allocate(size);
        aggregator->image_size = size;
    }
    if (aggregator->direction == WRITE)
        receive_shares(aggregator);
    else
        send_shares(aggregator);
}

/* Sizes that add up prove nothing, since shares may overlap and still leave holes. */
static void write_stripe(struct aggregator *aggregator) {
    struct coverage coverage = coverage_create(aggregator->extent);
    for (size_t i = 0; i < aggregator->client_count; i++)
        coverage_add(&coverage, &aggregator->clients[i].place);
    struct hw_buffer covered = coverage_finish(&coverage);
    transfer(aggregator, covered);
    hw_layout_release(covered.layout);
}

static void end_stripe(struct aggregator *aggregator) {
    if (aggregator->direction == WRITE)
        write_stripe(aggregator);
    for (size_t i = 0; i < aggregator->client_count; i++)
        hw_layout_release(aggregator->clients[i].place.layout);
}

static bool all_are_ready(struct aggregator *aggregator) {
    for (; aggregator->ready < aggregator->client_count; aggregator->ready++) {
        struct client *client = &aggregator->clients[aggregator->ready];
        if (aggregator->stage == HEARING ? !hear(aggregator, client)
                                         : !hw_completion_is_done(&client->done))
            return false;
    }
    aggregator->ready = 0;
    return true;
}

enum hw_progress aggregator_advance(struct aggregator *aggregator) {
    if (aggregator->stage == OVER)
        return HW_FINISHED;
    if (aggregator->stage == CHOOSING) {
        aggregator->stage = choose_stripe(aggregator) ? HEARING : OVER;
    } else if (!all_are_ready(aggregator)) {
        return HW_IDLE;
    } else if (aggregator->stage == HEARING) {
        start_moving(aggregator);
        aggregator->stage = MOVING;
    } else {
        end_stripe(aggregator);
        aggregator->stage = CHOOSING;
    }
    return HW_ADVANCED;
}

int aggregator_finish(struct aggregator *aggregator) {
    int error = aggregator->error;
    free(aggregator->image);
    free(aggregator->clients);
    free(aggregator);
    return error;
}
