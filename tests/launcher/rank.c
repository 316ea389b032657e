/* A rank that does what its arguments say, in order. "2:exit=3" is for rank 2 alone. */
#include "base/host.h"
#include "boot/boot.h"
#include "support/check.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char byte_of(int rank, int round, size_t at) {
    return (unsigned char)hw_mix(hw_mix((uint64_t)rank, (uint64_t)round), at);
}

/* Every start uses the same keys, with other values. */
static void exchange(void) {
    static const size_t sizes[] = {0, 1, 320, 1500};
    static const char *const keys[] = {"empty", "byte", "one.part", "parts"};
    static int round;
    unsigned char value[1500];
    round++;
    for (size_t at = 0; at < sizeof value; at++)
        value[at] = byte_of(hw_job.rank, round, at);
    for (size_t i = 0; i < HW_COUNT_OF(keys); i++)
        hw_boot_put(keys[i], value, sizes[i]);
    hw_boot_fence();
    for (int rank = 0; rank < hw_job.size; rank++) {
        for (size_t i = 0; i < HW_COUNT_OF(keys); i++) {
            CHECK_EQUAL(hw_boot_get(rank, keys[i], value, sizeof value), sizes[i]);
            for (size_t at = 0; at < sizes[i]; at++)
                CHECK_EQUAL(value[at], byte_of(rank, round, at));
        }
    }
}

static void show(void) {
    CHECK_EQUAL(hw_job.local_ranks[hw_job.local_rank], hw_job.rank);
    for (int i = 0; i < hw_job.local_size; i++)
        CHECK_EQUAL(hw_boot_node_of(hw_job.local_ranks[i]), hw_job.node);
    printf("{\"rank\": %d, \"size\": %d, \"node\": %d, \"nodes\": %d, \"local_size\": %d, "
           "\"program\": %d, "
           "\"universe\": %d, \"host_ranks\": %d, \"host_cores\": %d}\n",
           hw_job.rank, hw_job.size, hw_job.node, hw_job.node_count, hw_job.local_size,
           hw_job.program, hw_job.universe_size, hw_job.host_ranks, hw_job.host_cores);
}

static uint64_t environment_hash(void) {
    uint64_t hash = 0;
    for (char **variable = environ; *variable; variable++)
        for (const char *letter = *variable; *letter; letter++)
            hash = hw_mix(hash, (unsigned char)*letter);
    return hash;
}

static void start(void) {
    uint64_t before = environment_hash();
    hw_boot_start();
    CHECK(environment_hash() == before);
}

static void let_child_exit(void) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(0);
    CHECK_EQUAL(waitpid(child, NULL, 0), child);
}

static bool is(const char *step, const char *name) {
    return strncmp(step, name, strlen(name)) == 0;
}

static void perform(const char *step) {
    const char *value = strchr(step, '=') ? strchr(step, '=') + 1 : "";
    int number = (int)strtol(value, NULL, 10);
    if (is(step, "start")) {
        start();
    } else if (is(step, "finish")) {
        hw_boot_finish();
    } else if (is(step, "fork=")) {
        hw_boot_fork(number);
    } else if (is(step, "exchange")) {
        exchange();
    } else if (is(step, "fence")) {
        hw_boot_fence();
    } else if (is(step, "show")) {
        show();
    } else if (is(step, "limits")) {
        const char *source;
        size_t memory = hw_host_memory_limit(&source);
        printf("%d cores, %zu bytes by %s\n", hw_host_cores(), memory, source);
    } else if (is(step, "say=")) {
        puts(value);
    } else if (is(step, "system=")) {
        CHECK_EQUAL(system(value), 0);
    } else if (is(step, "child")) {
        let_child_exit();
    } else if (is(step, "sleep=")) {
        usleep((useconds_t)number * 1000);
    } else if (is(step, "raise=")) {
        raise(number);
    } else if (is(step, "abort=")) {
        hw_boot_abort(number);
    } else {
        CHECK(is(step, "exit="));
        exit(number);
    }
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *step;
        long rank = strtol(argv[i], &step, 10);
        if (step == argv[i] || rank == hw_job.rank)
            perform(step + (*step == ':'));
    }
    return 0;
}
