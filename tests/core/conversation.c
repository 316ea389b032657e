/* Two ranks take turns to send bursts of long messages, which ride on trays where the link has
 * some. Each must arrive whole, whether its receive watches for it, waits behind others, or comes
 * late. No tray may be lost. Ranks: 2 */
#include "job.h"

enum { TURNS = 300, LONGEST_BURST = 12, LONGEST = 100 * HW_KIB, LAST = LONGEST_BURST, IDLE };

static char data[LONGEST];

static size_t size_of(uint64_t seed) {
    return hw_min(HW_KIB / 2 + random_size(&seed, 17), LONGEST);
}

static void speak(struct hw_team *pair, int burst, uint64_t seed) {
    static char out[LONGEST_BURST][LONGEST];
    struct hw_send sends[LONGEST_BURST] = {0};
    int peer = 1 - pair->rank;
    for (int tag = 0; tag < burst; tag++) {
        uint64_t own_seed = hw_mix(seed, (uint64_t)tag);
        struct hw_buffer buffer = hw_bytes(data, size_of(own_seed));
        pattern_fill(data, buffer.size, own_seed);
        /* The next message overwrites the data, so this way must have taken all of it. */
        if (own_seed % 2 && hw_send_eagerly(pair, HW_CHANNEL_PROGRAM, peer, tag, &buffer))
            continue;
        pattern_fill(out[tag], buffer.size, own_seed);
        buffer.base = out[tag];
        hw_send_start(&sends[tag], pair, HW_CHANNEL_PROGRAM, peer, tag, &buffer, HW_SEND_STANDARD);
    }
    send_bytes(pair, HW_CHANNEL_PROGRAM, peer, LAST, NULL, 0);
    for (int tag = 0; tag < burst; tag++)
        hw_wait(pair->lane, &sends[tag].done);
}

/* Late, it takes the burst backwards, after all of it has arrived. */
static void listen_to(struct hw_team *pair, int burst, uint64_t seed, bool is_late) {
    static char in[LONGEST];
    int peer = 1 - pair->rank;
    if (is_late)
        receive_bytes(pair, HW_CHANNEL_PROGRAM, peer, LAST, NULL, 0);
    for (int step = 0; step < burst; step++) {
        int tag = is_late ? burst - 1 - step : step;
        uint64_t own_seed = hw_mix(seed, (uint64_t)tag);
        size_t size = receive_bytes(pair, HW_CHANNEL_PROGRAM, peer, tag, in, sizeof in).size;
        CHECK_EQUAL(size, size_of(own_seed));
        CHECK(pattern_holds(in, size, own_seed));
    }
    if (!is_late)
        receive_bytes(pair, HW_CHANNEL_PROGRAM, peer, LAST, NULL, 0);
}

/* Returns what the earlier of two receives for the same messages got. */
static char answer_to_earlier(struct hw_team *pair, struct hw_receive *earlier, const char *got) {
    int peer = 1 - pair->rank;
    char later = 0;
    job_meet(pair);
    send_bytes(pair, HW_CHANNEL_PROGRAM, peer, IDLE, "1", 1);
    send_bytes(pair, HW_CHANNEL_PROGRAM, peer, IDLE, "2", 1);
    receive_bytes(pair, HW_CHANNEL_PROGRAM, peer, IDLE, &later, 1);
    CHECK_EQUAL(later, '2');
    hw_wait(pair->lane, &earlier->done);
    return *got;
}

static void check_trays(struct hw_team *pair) {
    int peer = 1 - pair->rank;
    const struct hw_trays *trays = &hw_route_to(pair->lane, peer)->link.trays;
    unsigned theirs = 0;
    send_bytes(pair, HW_CHANNEL_PROGRAM, peer, 0, &trays->held_count, sizeof theirs);
    receive_bytes(pair, HW_CHANNEL_PROGRAM, peer, 0, &theirs, sizeof theirs);
    CHECK_EQUAL(trays->held_count + theirs, trays->outgoing ? 2 * HW_RING_TRAYS : 0);
}

int main(void) {
    struct hw_team *pair = job_start(false);
    char got = 0;
    struct hw_receive idle;
    hw_receive_start(&idle, pair, HW_CHANNEL_PROGRAM, HW_ANY, IDLE,
                     &(struct hw_buffer){&got, 1, NULL});
    for (int turn = 0; turn < TURNS; turn++) {
        uint64_t seed = hw_mix(1, (uint64_t)turn);
        int burst = turn % 3 ? 1 : 1 + (int)(seed % LONGEST_BURST);
        if (turn % 2 == pair->rank)
            speak(pair, burst, seed);
        else
            listen_to(pair, burst, seed, seed >> 8 & 1);
    }
    CHECK_EQUAL(answer_to_earlier(pair, &idle, &got), '1');
    check_trays(pair);
    return job_finish(pair);
}
