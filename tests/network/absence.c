/* A peer that has finished, or is stopped, is not lost; one that has vanished or is cut off is. */
#include "scenario.h"

#include <signal.h>
#include <sys/resource.h>

enum { STREAM = 1000, LONGER_THAN_THE_TIMEOUT = 4 /* seconds */ };

/* Rank 1 exits before rank 0 has looked at anything that it sent. */
static void finished(struct hw_team *world, char **arguments) {
    (void)arguments;
    if (world->rank == 0)
        sleep(LONGER_THAN_THE_TIMEOUT);
    for (int i = 0, value; i < STREAM; i++) {
        if (world->rank == 1) {
            send_to(world, 0, &i, sizeof i);
        } else {
            receive_from(world, 1, &value, sizeof value);
            CHECK_EQUAL(value, i);
        }
    }
    hw_team_destroy(world);
    hw_core_stop();
    exit(0);
}

static void stopped(struct hw_team *world, char **arguments) {
    (void)arguments;
    pid_t process = getpid();
    if (world->rank == 1) {
        send_to(world, 0, &process, sizeof process);
        receive_from(world, 0, NULL, 0);
        return;
    }
    receive_from(world, 1, &process, sizeof process);
    kill(process, SIGSTOP);
    send_to(world, 1, NULL, 0);
    sleep(LONGER_THAN_THE_TIMEOUT);
    kill(process, SIGCONT);
}

/* The test keeps this from the launcher. Nobody sends to the rank, or the watch would be spared. */
static void vanished(struct hw_team *world, char **arguments) {
    (void)arguments;
    if (world->rank == 1)
        _exit(0);
    receive_from(world, 1, NULL, 0);
}

static void exhausted(struct hw_team *world, char **arguments) {
    (void)arguments;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}) == 0);
    while (world->rank == 1 && dup(STDERR_FILENO) >= 0)
        continue;
    if (world->rank == 1)
        receive_from(world, 0, NULL, 0);
}

static void endless(struct hw_team *world, char **arguments) {
    (void)arguments;
    static char data[HW_MIB];
    for (bool is_first = true;; is_first = false) {
        if (world->rank == 0)
            send_to(world, 1, data, sizeof data);
        else
            receive_from(world, 0, data, sizeof data);
        job_meet(world);
        if (is_first && world->rank == 0)
            raise_flag("running");
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    static const struct scenario scenarios[] = {{"finished", finished},
                                                {"stopped", stopped},
                                                {"vanished", vanished},
                                                {"exhausted", exhausted},
                                                {"endless", endless}};
    return run_scenario(scenarios, argv);
}
