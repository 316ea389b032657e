/* The thread that gives back kept pages must neither pass for one of the program's, which would
 * keep static data private, nor outlive the library. */
#include "support/check.h"

#include <mpi.h>
#include <shmem.h>
#include <sys/stat.h>

static long variable;

static int count_threads(void) {
    struct stat tasks;
    CHECK(stat("/proc/self/task", &tasks) == 0);
    return (int)tasks.st_nlink - 2;
}

static void come_back_for_pages(void) {
    for (int round = 0; round < 3; round++) {
        void *memory;
        MPI_Alloc_mem(32 << 20, MPI_INFO_NULL, &memory);
        MPI_Free_mem(memory);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    come_back_for_pages();
    shmem_init();
    CHECK(shmem_ptr(&variable, !shmem_my_pe()));
    shmem_finalize();
    come_back_for_pages();
    MPI_Finalize();
    CHECK_EQUAL(count_threads(), 1);
    return 0;
}
