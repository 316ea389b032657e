/* A program that has closed its standard streams does not find the arena in their place, where
 * whatever it printed would land in shared memory.
 * Ranks: 1 */
#include "job.h"

#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    struct hw_team *world = job_start(false);
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
        struct stat file;
        CHECK(fstat(stream, &file) != 0 || file.st_size == 0);
    }
    return job_finish(world);
}
