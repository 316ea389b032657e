/* A run of long messages goes through several rounds of the contest between their methods, with
 * and without invitations. Halfway, the kernel starts refusing one rank its writes, and another its
 * reads. Ranks: 3 */
#include "job.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { ROUNDS = 400, LONGEST = 120 * HW_KIB, SPREAD = 50 * HW_KIB };

static void deny(unsigned call) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {HW_COUNT_OF(rules), rules};
    CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

int main(void) {
    struct hw_team *world = job_start(false);
    char *pattern = malloc(LONGEST + ROUNDS);
    char *in = malloc(LONGEST + 1);
    pattern_fill(pattern, LONGEST + ROUNDS, 1);
    uint64_t random = 1;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2 && world->rank < 2)
            deny(world->rank ? SYS_process_vm_readv : SYS_process_vm_writev);
        size_t size = LONGEST - random_below(&random, SPREAD);
        memset(in, 0, size + 1);
        struct hw_receive receive;
        struct hw_buffer buffer = hw_bytes(in, size + 1);
        hw_receive_start(&receive, world, HW_CHANNEL_PROGRAM, HW_ANY, 0, &buffer);
        send_bytes(world, HW_CHANNEL_PROGRAM, (world->rank + 1) % world->size, 0, pattern + round,
                   size);
        hw_wait(world->lane, &receive.done);
        CHECK_EQUAL(receive.status.size, size);
        CHECK(memcmp(in, pattern + round, size) == 0 && in[size] == 0);
    }
    free(pattern);
    free(in);
    return job_finish(world);
}
