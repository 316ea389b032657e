/* Rings and inboxes against a plain model: packets come out as they went in, and nothing else. */
#include "base/memory.h"
#include "support/random.h"
#include "support/unit.h"
#include "transport/shm/inbox.h"

enum { STEPS = 40000 };

static size_t size_of(uint64_t number) {
    return random_size(&number, 14) / sizeof(unsigned) * sizeof(unsigned);
}

/* Every word looks like the stamp that its line will need in the next lap. */
static void fill(unsigned *words, size_t size, unsigned stamp) {
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = stamp + 1;
}

static void check(const struct hw_frame *frame, uint64_t number, unsigned stamp) {
    assert_non_null(frame);
    assert_int_equal(frame->kind, (uint8_t)number);
    assert_int_equal(frame->size, size_of(number));
    unsigned differs = 0;
    for (size_t i = 0; i < frame->size / sizeof differs; i++)
        differs |= ((const unsigned *)frame->packet)[i] ^ (stamp + 1);
    assert_int_equal(differs, 0);
}

/* The backlog swells and drains in turn. */
static bool writes(uint64_t *random, size_t step) {
    return random_below(random, 10) < (step / 2000 % 2 ? 3 : 8);
}

static void ring_keeps_order_and_ignores_old_payload(void **state) {
    (void)state;
    struct hw_ring *ring = hw_allocate_lines(sizeof *ring);
    struct hw_ring_writer writer = {.ring = ring};
    struct hw_ring_reader reader = {.ring = ring};
    uint64_t random = 1, sent = 0, received = 0, refused = 0;
    for (size_t step = 0; step < STEPS; step++) {
        if (writes(&random, step)) {
            hw_ring_find_room(&writer);
            void *packet = hw_ring_reserve(&writer, size_of(sent));
            refused += !packet;
            assert_true(packet || sent > received);
            if (!packet)
                continue;
            fill(packet, size_of(sent), hw_ring_stamp(writer.position));
            hw_ring_commit(&writer, (uint8_t)sent, size_of(sent));
            sent++;
        } else if (received == sent) {
            assert_null(hw_ring_peek(&reader));
        } else {
            check(hw_ring_peek(&reader), received, hw_ring_stamp(reader.position));
            hw_ring_consume(&reader, size_of(received++));
        }
    }
    assert_true(refused > 0 && reader.position > 4 * (uint64_t)HW_RING_LAP);
    free(ring);
}

static void inbox_keeps_order_and_ignores_old_payload(void **state) {
    (void)state;
    struct hw_inbox *inbox = hw_allocate_lines(sizeof *inbox);
    struct hw_inbox_writer writers[] = {{.inbox = inbox, .stamp = 1}, {.inbox = inbox, .stamp = 2}};
    uint64_t random = 1, sent = 0, received = 0;
    bool was_refused = false;
    for (size_t step = 0; step < STEPS; step++) {
        if (writes(&random, step)) {
            struct hw_inbox_writer *writer = &writers[sent % 2];
            void *packet = hw_inbox_reserve(writer, size_of(sent));
            was_refused |= !packet;
            assert_true(packet || sent > received);
            if (!packet)
                continue;
            fill(packet, size_of(sent), writer->stamp);
            hw_inbox_commit(writer, (uint8_t)sent, size_of(sent));
            sent++;
        } else if (received == sent) {
            assert_null(hw_inbox_peek(inbox));
        } else {
            check(hw_inbox_peek(inbox), received, writers[received % 2].stamp);
            assert_int_equal(hw_inbox_consume(inbox, size_of(received++)), was_refused);
            was_refused = false;
        }
    }
    free(inbox);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ring_keeps_order_and_ignores_old_payload),
        cmocka_unit_test(inbox_keeps_order_and_ignores_old_payload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
