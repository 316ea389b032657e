#include "base/memory.h"
#include "base/settings.h"
#include "boot/keeper.h"
#include "boot/pmi_line.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int size;
    if (argc < 4 || !hw_parse_count(argv[2], &size) || !size) {
        fputs("usage: mpiexec -n RANKS PROGRAM [ARGUMENTS]\n", stderr);
        return 2;
    }
    struct hw_plan plan = hw_plan_for("mpiexec", size);
    struct hw_role role = hw_keeper_fork(&plan);
    if (role.rank == HW_FRONT)
        return hw_keeper_wait(&plan);

    fcntl(role.socket, F_SETFD, 0);
    putenv(hw_format("PMI_FD=%d", role.socket));
    putenv(hw_format("PMI_RANK=%d", role.rank));
    putenv(hw_format("PMI_SIZE=%d", size));
    execvp(argv[3], argv + 3);
    hw_pmi_send(role.socket, "cmd=abort exitcode=127 message=cannot run %.500s: %m", argv[3]);
    _exit(127);
}
