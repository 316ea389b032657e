/* "full FOLDER" fills a small file system. "huge FOLDER" moves more than the kernel does at once.
 */
#include "mpi/files.h"

#include <sys/mman.h>

static void fill_disk(void) {
    enum { SIZE = 2 << 20 };
    static char data[SIZE];
    memset(data, 1, SIZE);
    for (int form = 0; form < 8; form++) {
        MPI_File file = open_scratch("too-much", MPI_INFO_NULL);
        interleave(file, form & 1 ? 16 : SIZE, form & 2 ? 16 : 0);
        MPI_Status status;
        int error =
            (form & 4 ? MPI_File_write_all : MPI_File_write)(file, data, SIZE, MPI_BYTE, &status);
        CHECK_FAILS(error, MPI_ERR_NO_SPACE);
        CHECK(strstr(text_of(error), "cannot write too-much: No space left"));

        /* What the status counts is in the file. */
        int count = (int)count_in(&status, MPI_BYTE);
        CHECK(count < SIZE);
        memset(data, 0, (size_t)count);
        OK(MPI_File_read_at(file, 0, data, count, MPI_BYTE, &status));
        CHECK(!memchr(data, 0, SIZE));
        CHECK_FAILS(MPI_File_preallocate(file, 8L * SIZE), MPI_ERR_NO_SPACE);
        OK(MPI_File_close(&file));
    }
}

/* The same pages lie at many addresses, so that this takes little memory. */
static char *repeating_memory(size_t size, size_t period) {
    int pages = memfd_create("pages", 0);
    CHECK_EQUAL(ftruncate(pages, (off_t)period), 0);
    char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += period)
        CHECK(mmap(memory + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages, 0) ==
              memory + at);
    return memory;
}

/* The file is a hole with a mark at its end, and the write goes to a device that keeps nothing. */
static void move_much(void) {
    enum { PERIOD = 1 << 20 };
    const MPI_Count size = (1LL << 31) + PERIOD;
    char *memory = repeating_memory((size_t)size, PERIOD);
    MPI_File file;
    MPI_Status status;
    OK(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    OK(MPI_File_write_c(file, memory, size, MPI_BYTE, &status));
    CHECK_EQUAL(count_in(&status, MPI_BYTE), size);
    OK(MPI_File_close(&file));

    file = open_scratch("huge", MPI_INFO_NULL);
    OK(MPI_File_write_at(file, size - 4, "end", 4, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_read_c(file, memory, size, MPI_BYTE, &status));
    CHECK_EQUAL(count_in(&status, MPI_BYTE), size);
    CHECK(same_text(memory + size - 4, "end"));
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    CHECK_EQUAL(chdir(argv[2]), 0);
    if (same_text(argv[1], "full"))
        fill_disk();
    else
        move_much();
    return MPI_Finalize();
}
