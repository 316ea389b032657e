/* What a rank costs as a job grows: its memory, its descriptors and its exchange with a PMI-1
 * launcher, after the start, after talking to its neighbours, and after talking to every rank.
 * Prints the mean and the greatest over the ranks. */
#include <mpi.h>

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MEMORY, DESCRIPTORS, REQUESTS, BYTES, FIGURES, STAGES = 3 };

static int launcher = -1;
static double requests, bytes;

/* These two stand in front of libc's, to count what passes the launcher's socket. */
ssize_t send(int fd, const void *buf, size_t n, int flags) {
    requests += fd == launcher;
    bytes += fd == launcher ? (double)n : 0;
    return sendto(fd, buf, n, flags, NULL, 0);
}

ssize_t read(int fd, void *buf, size_t nbytes) {
    ssize_t count = syscall(SYS_read, fd, buf, nbytes);
    bytes += fd == launcher ? (double)count : 0;
    return count;
}

/* Private memory and this rank's share of shared memory, without the code that ranks share. */
static double memory_kib(void) {
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    double sum = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "Pss_Anon:", 9) == 0 || strncmp(line, "Pss_Shmem:", 10) == 0)
            sum += strtod(strchr(line, ':') + 1, NULL);
    fclose(file);
    return sum;
}

static void measure(double figures[FIGURES]) {
    figures[MEMORY] = memory_kib();
    figures[REQUESTS] = requests;
    figures[BYTES] = bytes;
    DIR *folder = opendir("/proc/self/fd");
    for (figures[DESCRIPTORS] = -3; readdir(folder);)
        figures[DESCRIPTORS]++;
    closedir(folder);
}

/* Sends to each of so many ranks after this one, and receives from as many before it. */
static void exchange(int rank, int ranks, int neighbors) {
    MPI_Request *pending = calloc(2 * (size_t)neighbors, sizeof *pending);
    for (int i = 0; i < neighbors; i++) {
        MPI_Irecv(NULL, 0, MPI_INT, (rank + ranks - 1 - i) % ranks, 0, MPI_COMM_WORLD, &pending[i]);
        MPI_Isend(NULL, 0, MPI_INT, (rank + 1 + i) % ranks, 0, MPI_COMM_WORLD,
                  &pending[neighbors + i]);
    }
    MPI_Waitall(2 * neighbors, pending, MPI_STATUSES_IGNORE);
    free(pending);
}

int main(int argc, char **argv) {
    const char *descriptor = getenv("PMI_FD");
    launcher = descriptor ? (int)strtol(descriptor, NULL, 10) : -1;
    double own[STAGES][FIGURES], sum[STAGES][FIGURES], most[STAGES][FIGURES];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    measure(own[0]);
    exchange(rank, ranks, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    measure(own[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    exchange(rank, ranks, ranks - 1);
    measure(own[2]);

    MPI_Reduce(own, sum, STAGES * FIGURES, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(own, most, STAGES * FIGURES, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    static const char *const stages[] = {"started", "ring and barrier", "all to all"};
    static const char *const units[] = {"KiB", "descriptors", "requests", "bytes"};
    for (int stage = 0; rank == 0 && stage < STAGES; stage++) {
        printf("%d ranks, %-17s", ranks, stages[stage]);
        for (int i = 0; i < FIGURES; i++)
            printf(" %6.0f (%.0f) %s", sum[stage][i] / ranks, most[stage][i], units[i]);
        putchar('\n');
    }
    return MPI_Finalize();
}
