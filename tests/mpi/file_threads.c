/* Threads share one file's pointers, and each runs collectives on a file of its own. Ranks: 2 */
#include "files.h"
#include "support/random.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 5, SIZE = 300000 };

static MPI_File log_file;

static struct worker {
    pthread_t thread;
    int number;
    MPI_File file;
    char data[SIZE];
} workers[THREADS];

static void *work(void *argument) {
    struct worker *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int entry = (rank * THREADS + worker->number) * ROUNDS + round;
        OK(MPI_File_write_shared(log_file, &entry, 1, MPI_INT, MPI_STATUS_IGNORE));
        pattern_fill(worker->data, SIZE, (uint64_t)entry);
        OK(MPI_File_write_at_all(worker->file, 0, worker->data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE));
        memset(worker->data, 0, SIZE);
        MPI_Request request;
        OK((round % 2 ? MPI_File_iread_at : MPI_File_iread_at_all)(worker->file, 0, worker->data,
                                                                   SIZE, MPI_BYTE, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(pattern_holds(worker->data, SIZE, (uint64_t)entry));
    }
    OK(MPI_File_close(&worker->file));
    return NULL;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    enter_folder();
    log_file = open_scratch("log", MPI_INFO_NULL);
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        workers[i].file = open_scratch((char[]){(char)('a' + i), 0}, MPI_INFO_NULL);
        interleave(workers[i].file, 500, 0);
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);

    int entries[2 * THREADS * ROUNDS], seen[2 * THREADS * ROUNDS] = {0};
    CHECK_EQUAL(read_whole("log", entries, sizeof entries), sizeof entries);
    for (int i = 0; i < 2 * THREADS * ROUNDS; i++)
        CHECK_EQUAL(seen[entries[i]]++, 0);
    OK(MPI_File_close(&log_file));
    leave_folder();
    return MPI_Finalize();
}
