/* A program that has closed its standard streams finds them still closed after start-up, so that
 * what it prints cannot land in shared memory.
 * Ranks: 1 */
#include "job.h"

#include <unistd.h>

int main(void) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    struct hw_team *world = job_start(false);
    CHECK_EQUAL(write(STDIN_FILENO, "text", 4), -1);
    CHECK_EQUAL(write(STDOUT_FILENO, "text", 4), -1);
    return job_finish(world);
}
