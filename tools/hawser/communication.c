/* The sections that use the core. Ranks reach themselves and those 1, 2, 4... places on, and so
 * use every transport that the job has. */
#include "check.h"

#include "base/clock.h"
#include "base/fatal.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "coll/region.h"
#include "core/message.h"
#include "core/region/access.h"

#include <gasnet_tools.h>

/* One for each way of sending: in a cache line, a packet, several, and by agreement. */
static const size_t sizes[] = {0, 8, 41, 3001, 60003, 600007};
enum { LARGEST = 600007 };

static void fill(char *bytes, size_t size, uint64_t seed) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = hw_mix(seed, at);
        memcpy(bytes + at, &word, hw_min(size - at, sizeof word));
    }
}

static bool holds(const char *bytes, size_t size, uint64_t seed) {
    uint64_t differences = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t wanted = hw_mix(seed, at), word = wanted;
        memcpy(&word, bytes + at, hw_min(size - at, sizeof word));
        differences |= word ^ wanted;
    }
    return !differences;
}

/* One step, in which every rank sends to another and is sent to. */
struct exchange {
    int to, from;
    size_t size;
    uint64_t sent, expected; /* seeds */
};

static int exchange_count(const struct worker *worker) {
    int distances = 1;
    for (int distance = 1; distance < worker->team->size; distance *= 2)
        distances++;
    return distances * (int)HW_COUNT_OF(sizes) * ((worker->rounds + 4) / 5);
}

static struct exchange plan_exchange(const struct worker *worker, int number) {
    int rank = worker->team->rank, ranks = worker->team->size, distance = 0;
    for (size_t i = 0; i < (size_t)number / HW_COUNT_OF(sizes); i++)
        distance = !distance ? 1 % ranks : distance * 2 < ranks ? distance * 2 : 0;
    int from = (rank + ranks - distance) % ranks;
    uint64_t seed = hw_mix((uint64_t)worker->thread, (uint64_t)number);
    return (struct exchange){(rank + distance) % ranks, from,
                             sizes[(size_t)number % HW_COUNT_OF(sizes)], seed + (uint64_t)rank,
                             seed + (uint64_t)from};
}

struct hook {
    struct hw_task task;
    struct hw_lane *lane;
    atomic_int depth, runs_left;
};

static enum hw_progress run_hook(struct hw_task *task) {
    struct hook *hook = HW_CONTAINER_OF(task, struct hook, task);
    EXPECT(++hook->depth == 1);
    hw_poll(hook->lane); /* a hook may poll, and is not run again from there */
    hook->depth--;
    return --hook->runs_left > 0 ? HW_ADVANCED : HW_FINISHED;
}

void check_hooks(struct worker *worker) {
    for (int round = 0; round < worker->rounds; round++) {
        struct hw_completion done = {1};
        struct hook hook = {.task = {.advance = run_hook, .done = &done},
                            .lane = worker->team->lane,
                            .runs_left = 10};
        hw_task_start(hook.lane, &hook.task);
        hw_wait(hook.lane, &done);
        hw_poll(hook.lane);
        EXPECT(hook.runs_left == 0);
    }
}

/* Each worker's operations are ended by the next one, late enough to find it asleep. */
void check_completions(struct worker *worker) {
    static struct pair {
        struct hw_completion single, counted;
        int result;
    } pairs[MOST_THREADS];
    struct pair *own = &pairs[worker->thread],
                *other = &pairs[(worker->thread + 1) % worker->threads];
    for (int round = 1; round <= worker->rounds; round++) {
        hw_completion_init(&own->single, 1);
        hw_completion_add(&own->counted, 3);
        meet_threads();
        hw_completion_add(&other->counted, -2);
        meet_threads();
        EXPECT(!hw_completion_is_done(&own->single) && !hw_completion_is_done(&own->counted));
        meet_threads();
        if (worker->threads > 1 && worker->thread == round % worker->threads)
            gasnett_nsleep(2 * HW_MILLISECOND);
        other->result = round;
        hw_completion_finish(&other->single);
        hw_completion_add(&other->counted, -1);
        hw_wake_threads();
        hw_wait(worker->team->lane, &own->single);
        EXPECT(own->result == round);
        hw_wait(worker->team->lane, &own->counted);
    }
}

void check_messages(struct worker *worker) {
    struct hw_team *team = worker->team;
    char *out = hw_allocate(LARGEST), *in = hw_allocate(LARGEST);
    for (int number = 0; number < exchange_count(worker); number++) {
        struct exchange exchange = plan_exchange(worker, number);
        struct hw_buffer from = hw_bytes(out, exchange.size), to = hw_bytes(in, LARGEST);
        fill(out, exchange.size, exchange.sent);
        struct hw_send send;
        hw_send_start(&send, team, HW_CHANNEL_PROGRAM, exchange.to, number, &from,
                      HW_SEND_STANDARD);
        struct hw_status status = hw_receive_wait(team, HW_CHANNEL_PROGRAM, HW_ANY, number, &to);
        hw_wait(team->lane, &send.done);
        EXPECT(status.source == exchange.from && status.size == exchange.size);
        EXPECT(holds(in, exchange.size, exchange.expected));
    }
    free(in);
    free(out);
}

/* The memory is a count, and then room for data. */
static void check_region(const struct worker *worker, uint64_t *memory, size_t size) {
    struct hw_team *team = worker->team;
    struct hw_completion pending = {0};
    struct hw_access access = {.lane = team->lane, .remote = &pending};
    struct hw_region region;
    *memory = 0;
    hw_coll_region_create(&region, team, memory, size);
    char *bytes = hw_allocate(LARGEST);
    for (int number = 0; number < exchange_count(worker); number++) {
        struct exchange exchange = plan_exchange(worker, number);
        struct hw_target *target = &region.targets[exchange.to];
        uint64_t count;
        fill(bytes, exchange.size, exchange.sent);
        hw_put(target, sizeof count, bytes, exchange.size, access);
        hw_atomic(target, 0, (struct hw_atomic){HW_ATOMIC_ADD, HW_UINT64, 1, 0}, &count, access);
        hw_access_flush(team->lane, &pending);
        EXPECT(count == (uint64_t)number);
        hw_coll_barrier(team);

        EXPECT(holds((char *)&memory[1], exchange.size, exchange.expected));
        memset(bytes, 0, exchange.size);
        hw_get(target, sizeof count, bytes, exchange.size, access);
        EXPECT(holds(bytes, exchange.size, exchange.sent));
        hw_coll_barrier(team);
    }
    free(bytes);
    hw_coll_region_destroy(&region, team);
}

void check_regions(struct worker *worker) {
    size_t size = sizeof(uint64_t) + LARGEST;
    struct hw_refusal refusal;
    uint64_t *mappable = hw_mappable_allocate(size, 0, hw_job.host_ranks, &refusal);
    if (!mappable)
        hw_fatal("cannot check regions: %s", refusal.text);
    check_region(worker, mappable, size);
    hw_mappable_free(mappable);

    uint64_t *private = hw_allocate(size);
    check_region(worker, private, size);
    free(private);
}

void check_collectives(struct worker *worker) {
    struct hw_team *team = worker->team;
    uint32_t ranks = (uint32_t)team->size, rank = (uint32_t)team->rank;
    uint32_t *values = hw_allocate(LARGEST), *everyone = hw_allocate(ranks * sizeof *everyone);
    for (int number = 0; number < exchange_count(worker); number++) {
        size_t size = plan_exchange(worker, number).size, count = size / sizeof *values;
        int root = number % team->size;
        fill((char *)values, size, (uint64_t)number + rank);
        hw_coll_broadcast(team, values, size, root);
        EXPECT(holds((char *)values, size, (uint64_t)number + (uint64_t)root));

        for (size_t i = 0; i < count; i++)
            values[i] = (uint32_t)i + rank;
        hw_coll_allreduce(team, values, values, count, HW_OP_SUM, HW_UINT32);
        for (size_t i = 0; i < count; i++)
            EXPECT(values[i] == (uint32_t)(i * ranks + (size_t)ranks * (ranks - 1) / 2));

        uint32_t mine = rank + (uint32_t)number;
        hw_coll_allgather(team, everyone, &mine, sizeof mine);
        for (uint32_t i = 0; i < ranks; i++)
            EXPECT(everyone[i] == i + (uint32_t)number);
    }
    free(everyone);
    free(values);
}
