/* What is sent arrives, whatever the two programs do meanwhile. */
#include "scenario.h"
#include "transport/ofi/ofi.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum { REGION = 3 * HW_MIB, ROUNDS = 12, BURST = 6 };

/* Puts and gets of any size overlap, with no wait between. They must act in the order of a model.
 */
static void access_in_order(struct hw_team *world, struct hw_target *target, char *model,
                            uint64_t *seed) {
    struct hw_completion done = {0};
    struct hw_access access = {world->lane, &done, &done};
    struct {
        char *data, *expected;
        size_t size;
    } steps[BURST];
    for (int i = 0; i < BURST; i++) {
        size_t size = 1 + (i % 2 ? random_size(seed, 18) : random_below(seed, REGION - HW_MIB));
        size_t offset = random_below(seed, REGION - size);
        steps[i].size = size;
        steps[i].data = malloc(size);
        if (random_below(seed, 2)) {
            pattern_fill(steps[i].data, size, *seed);
            memcpy(model + offset, steps[i].data, size);
            hw_put(target, offset, steps[i].data, size, access);
        } else {
            hw_get(target, offset, steps[i].data, size, access);
        }
        steps[i].expected = memcpy(malloc(size), model + offset, size);
    }
    hw_access_flush(world->lane, &done);
    for (int i = 0; i < BURST; i++) {
        CHECK(memcmp(steps[i].data, steps[i].expected, steps[i].size) == 0);
        free(steps[i].data);
        free(steps[i].expected);
    }
}

/* The argument says whether RDMA must have been used, or must not. */
static void transfers(struct hw_team *world, char **arguments) {
    char *memory = calloc(1, REGION), *model = calloc(1, REGION);
    struct hw_region region;
    open_regions(world, &region, memory, REGION);
    uint64_t seed = (uint64_t)world->rank;
    for (int round = 0; round < ROUNDS; round++)
        access_in_order(world, region.targets, model, &seed);
    job_meet(world);
    int64_t by_accesses = hw_counter_read(HW_COUNTER_RDMA_BYTES);
    CHECK_EQUAL(by_accesses > 0, strcmp(arguments[0], "rdma") == 0);

    char *theirs = malloc(REGION);
    for (int sender = 0; sender < 2; sender++) {
        if (world->rank == sender)
            send_to(world, !sender, model, REGION);
        else
            receive_from(world, sender, theirs, REGION);
    }
    CHECK(memcmp(theirs, memory, REGION) == 0);
    CHECK_EQUAL(hw_counter_read(HW_COUNTER_RDMA_BYTES) - by_accesses, by_accesses ? REGION : 0);
    job_meet(world);
    hw_region_close(&region);
    CHECK_EQUAL(read_strict_counts().open_for_peers, 0);
    free(theirs);
    free(model);
    free(memory);
}

static void send_stream(struct hw_team *world, int count) {
    for (int i = 0; i < count; i++)
        send_to(world, 1, &i, sizeof i);
}

static void receive_stream(struct hw_team *world, int count) {
    for (int i = 0, value; i < count; i++) {
        receive_from(world, 0, &value, sizeof value);
        CHECK_EQUAL(value, i);
    }
}

/* Rank 0 stays out of the library until rank 1 has it all: first with no connection made yet, then
 * with a burst held back, then with a large message half done. */
static void sender_leaves(struct hw_team *world, char **arguments) {
    (void)arguments;
    static const char *const flags[] = {"connecting", "burst", "large"};
    char *large = calloc(1, REGION);
    for (int round = 0; round < 3; round++) {
        if (world->rank == 1) {
            receive_stream(world, 40);
            receive_from(world, 0, large, round == 2 ? REGION : 0);
            raise_flag(flags[round]);
            continue;
        }
        send_stream(world, 40);
        struct hw_send send;
        struct hw_buffer buffer = hw_bytes(large, round == 2 ? REGION : 0);
        hw_send_start(&send, world, HW_CHANNEL_PROGRAM, 1, 0, &buffer, HW_SEND_STANDARD);
        await_flag(flags[round]);
        hw_wait(world->lane, &send.done);
    }
    free(large);
}

static void fill_message(unsigned char *data, size_t size, int number) {
    for (size_t at = 0; at < size; at++)
        data[at] = (unsigned char)(at * 31 / 7 + (size_t)number);
}

static void *continue_later(void *process) {
    usleep(100000);
    kill(*(pid_t *)process, SIGCONT);
    return NULL;
}

/* Medium messages go from the sender's own memory, which it overwrites as soon as it may. Rank 1 is
 * stopped for a while, so that the socket fills. */
static void loans(struct hw_team *world, char **arguments) {
    (void)arguments;
    enum { MESSAGES = 120, STOP_AT = 10, SHORTEST = 16 * HW_KIB, LONGEST = 384 * HW_KIB };
    static unsigned char data[LONGEST], expected[LONGEST];
    pid_t receiver = getpid();
    if (world->rank == 1)
        send_to(world, 0, &receiver, sizeof receiver);
    else
        receive_from(world, 1, &receiver, sizeof receiver);
    uint64_t seed = 1;
    pthread_t waker = 0;
    for (int i = 0; i < MESSAGES; i++) {
        size_t size = SHORTEST + random_below(&seed, i % 2 ? LONGEST - SHORTEST : 64 * HW_KIB);
        fill_message(expected, size, i);
        if (world->rank == 1) {
            receive_from(world, 0, data, size);
            CHECK(memcmp(data, expected, size) == 0);
            continue;
        }
        if (i == STOP_AT) {
            CHECK(kill(receiver, SIGSTOP) == 0);
            CHECK(pthread_create(&waker, NULL, continue_later, &receiver) == 0);
        }
        send_to(world, 1, expected, size);
    }
    if (world->rank == 0)
        pthread_join(waker, NULL);
}

static void batching(struct hw_team *world, char **arguments) {
    (void)arguments;
    enum { STREAM = 20000, LONE = 20 };
    job_meet(world);
    if (world->rank == 1) {
        receive_stream(world, STREAM);
        job_meet(world);
        receive_stream(world, LONE);
        return;
    }
    int before = read_strict_counts().sends;
    send_stream(world, STREAM);
    CHECK(read_strict_counts().sends - before < STREAM / 4);
    job_meet(world);
    /* One may find the last still waiting to be tried again, after a refusal. */
    int held = 0;
    for (int i = 0; i < LONE; i++) {
        usleep(2000);
        before = read_strict_counts().sends;
        send_to(world, 1, &i, sizeof i);
        held += read_strict_counts().sends == before;
    }
    CHECK(held < LONE / 2);
}

/* After many long bursts even a lone message is held, and must arrive without the sender's help. */
static void habit(struct hw_team *world, char **arguments) {
    (void)arguments;
    enum { BURSTS = 50, LENGTH = 40 };
    for (int i = 0; i < BURSTS; i++) {
        (world->rank == 0 ? send_stream : receive_stream)(world, LENGTH);
        if (world->rank == 0)
            receive_from(world, 1, NULL, 0);
        else
            send_to(world, 0, NULL, 0);
    }
    (world->rank == 0 ? send_stream : receive_stream)(world, 1);
    (world->rank == 0 ? await_flag : raise_flag)("lone");
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* While rank 1 is away, rank 0 gets only a window ahead, and neither piles up the rest. */
static void flood(struct hw_team *world, char **arguments) {
    (void)arguments;
    char message[HW_KIB] = {0};
    long before = peak_kib();
    int sent = 0;
    if (world->rank == 1) {
        await_flag("stalled");
    } else {
        for (int refusals = 0; refusals < 50 && sent < 100000;) {
            bool went = hw_send_now(world, HW_CHANNEL_PROGRAM, 1, 0, message, sizeof message);
            sent += went;
            refusals = went ? 0 : refusals + 1;
            if (!went)
                usleep(1000);
        }
        CHECK(sent < 8 * HW_KIB);
        raise_flag("stalled");
    }
    CHECK(peak_kib() - before < 16 * HW_KIB);
    if (world->rank == 0)
        send_bytes(world, HW_CHANNEL_PROGRAM, 1, 1, &sent, sizeof sent);
    else
        receive_bytes(world, HW_CHANNEL_PROGRAM, 0, 1, &sent, sizeof sent);
    while (world->rank == 1 && sent--)
        receive_from(world, 0, message, sizeof message);
}

/* After a restart, ranks reach peers that they had not spoken to. */
static void restart(struct hw_team *world, char **arguments) {
    (void)arguments;
    for (int distance = 2; distance < world->size; distance++) {
        hw_core_stop();
        hw_core_start(false);
        int from = (world->rank + world->size - distance) % world->size, sender;
        send_to(world, (world->rank + distance) % world->size, &world->rank, sizeof(int));
        receive_from(world, from, &sender, sizeof sender);
        CHECK_EQUAL(sender, from);
    }
}

/* A provider's thread that took the signal would end the process. */
static void signals(struct hw_team *world, char **arguments) {
    (void)arguments;
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    kill(getpid(), SIGUSR1);
    job_meet(world);
    CHECK_EQUAL(sigwaitinfo(&awaited, NULL), SIGUSR1);
}

static void describe(struct hw_team *world, char **arguments) {
    (void)arguments;
    if (world->rank == 0) {
        printf("loaded: %d\n", dlopen(hw_settings.libfabric, RTLD_NOW | RTLD_NOLOAD) != NULL);
        char *text = hw_job.node_count > 1 ? hw_ofi_describe() : NULL;
        fputs(text ? text : "", stdout);
        free(text);
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    static const struct scenario scenarios[] = {
        {"transfers", transfers}, {"sender_leaves", sender_leaves},
        {"batching", batching},   {"flood", flood},
        {"restart", restart},     {"describe", describe},
        {"loans", loans},         {"habit", habit},
        {"signals", signals}};
    return run_scenario(scenarios, argv);
}
