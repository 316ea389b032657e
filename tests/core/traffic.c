/* Every rank sends every rank messages of random sizes and modes. Each must arrive whole and in
 * order, whether its receive is early, late or too short, and its buffers private or mapped.
 * Ranks: 1 2 5 */
#include "job.h"

#include "core/region/mappable.h"

#include <string.h>

enum { ROUNDS = 20, BURST = 8, GUARD = 0xa5 };

struct exchange {
    struct hw_send send;
    struct hw_receive receive;
    char *out, *in;
    size_t size, room; /* of the incoming message, and of its buffer */
    uint64_t seed;
};

/* Both ends of a message derive the same facts from this. */
static uint64_t seed_of(int round, int index, int from, int to) {
    return hw_mix(hw_mix(hw_mix((uint64_t)round, (uint64_t)index), (uint64_t)from), (uint64_t)to);
}

static size_t size_of(uint64_t seed) {
    return random_size(&seed, 21);
}

static char *allocate(size_t size, bool is_mapped) {
    struct hw_refusal refusal;
    char *memory = is_mapped ? hw_mappable_allocate(size, 0, 1, &refusal) : malloc(size);
    CHECK(memory);
    return memory;
}

static void release(char *memory) {
    if (!hw_mappable_free(memory))
        free(memory);
}

static void start_send(struct exchange *exchange, struct hw_team *world, int to, uint64_t seed) {
    size_t size = size_of(seed);
    exchange->out = allocate(size + 1, seed >> 8 & 1);
    pattern_fill(exchange->out, size, seed);
    hw_completion_init(&exchange->send.done, 0);
    if (seed % 4 == 0 && hw_send_now(world, HW_CHANNEL_PROGRAM, to, 7, exchange->out, size))
        return;
    struct hw_buffer buffer = hw_bytes(exchange->out, size);
    hw_send_start(&exchange->send, world, HW_CHANNEL_PROGRAM, to, 7, &buffer,
                  seed % 4 == 1 ? HW_SEND_SYNCHRONOUS : HW_SEND_STANDARD);
}

static void start_receive(struct exchange *exchange, struct hw_team *world, int from,
                          uint64_t seed) {
    exchange->seed = seed;
    exchange->size = size_of(seed);
    exchange->room = seed % 5 == 0 ? exchange->size / 3 : exchange->size;
    exchange->in = allocate(exchange->room + 1, seed >> 9 & 1);
    memset(exchange->in, GUARD, exchange->room + 1);
    struct hw_buffer buffer = hw_bytes(exchange->in, exchange->room);
    hw_receive_start(&exchange->receive, world, HW_CHANNEL_PROGRAM, from, seed % 3 ? 7 : HW_ANY,
                     &buffer);
}

static void finish(struct exchange *exchange, struct hw_team *world, int from) {
    hw_wait(world->lane, &exchange->send.done);
    release(exchange->out);
    hw_wait(world->lane, &exchange->receive.done);
    CHECK_EQUAL(exchange->receive.status.source, from);
    CHECK_EQUAL(exchange->receive.status.size, exchange->size);
    CHECK(pattern_holds(exchange->in, exchange->room, exchange->seed));
    CHECK_EQUAL((unsigned char)exchange->in[exchange->room], GUARD);
    release(exchange->in);
}

int main(void) {
    struct hw_team *world = job_start(false);
    int count = BURST * world->size;
    struct exchange *exchanges = calloc((size_t)count, sizeof *exchanges);
    for (int round = 0; round < ROUNDS; round++) {
        bool receives_first = (round + world->rank) % 3 == 0;
        for (int pass = 0; pass < 2; pass++) {
            for (int i = 0; i < count; i++) {
                int peer = i % world->size;
                int index = i / world->size;
                if (receives_first == (pass == 0))
                    start_receive(&exchanges[i], world, peer,
                                  seed_of(round, index, peer, world->rank));
                else
                    start_send(&exchanges[i], world, peer,
                               seed_of(round, index, world->rank, peer));
                if (round % 2)
                    hw_poll(world->lane);
            }
        }
        for (int i = 0; i < count; i++)
            finish(&exchanges[i], world, i % world->size);
    }
    free(exchanges);
    CHECK_EQUAL(hw_counter_read(HW_COUNTER_POSTED_LENGTH), 0);
    CHECK_EQUAL(hw_counter_read(HW_COUNTER_UNEXPECTED_LENGTH), 0);
    return job_finish(world);
}
