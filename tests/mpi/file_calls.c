/* Opening, hints, shared pointers, atomic mode, requests, and errors. Ranks: 1 3 */
#include "files.h"
#include "support/random.h"

#include <sys/stat.h>

#define WORLD MPI_COMM_WORLD

static int open_error(const char *name, int mode) {
    MPI_File file;
    int error = MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file);
    CHECK(file == MPI_FILE_NULL);
    return error;
}

static void test_refused_opens(void) {
    int missing = open_error("missing", MPI_MODE_RDONLY);
    CHECK_FAILS(missing, MPI_ERR_NO_SUCH_FILE);
    CHECK(strstr(text_of(missing), "MPI_File_open: cannot open missing: No such file"));
    CHECK_FAILS(open_error(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_FAILS(open_error("new", MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_FAILS(open_error("new", MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE);
    CHECK_FAILS(MPI_File_delete("missing", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    MPI_File file = open_scratch("taken", MPI_INFO_NULL);
    CHECK_FAILS(open_error("ufs:taken", MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR),
                MPI_ERR_FILE_EXISTS);
    if (ranks > 1) {
        CHECK_FAILS(open_error("taken", rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
        CHECK_FAILS(open_error(rank == 1 ? "missing" : "taken", MPI_MODE_RDWR),
                    MPI_ERR_NO_SUCH_FILE);
    }
    CHECK_EQUAL(chdir("/"), 0); /* the file is deleted all the same */
    OK(MPI_File_close(&file));
    CHECK_EQUAL(chdir(folder), 0);
    CHECK(access("taken", F_OK) != 0);
}

static void test_hints_and_sizes(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "cb_buffer_size", " 4096 ");
    MPI_Info_set(info, "cb_nodes", "many");
    MPI_Info_set(info, "romio_cb_read", " Disable");
    MPI_File file = open_scratch("hinted", info), again;
    MPI_Info_free(&info);
    OK(MPI_File_get_info(file, &info));
    CHECK(same_text(value_of(info, "cb_buffer_size"), "4096"));
    CHECK(same_text(value_of(info, "cb_nodes"), (char[]){(char)('0' + ranks), 0}));
    CHECK(same_text(value_of(info, "romio_cb_read"), "disable"));
    MPI_Info_free(&info);
    struct stat status;
    CHECK(stat("hinted", &status) == 0 && (status.st_mode & 0777) == 0600);

    MPI_Offset size, own, shared;
    OK(MPI_File_preallocate(file, 5000));
    OK(MPI_File_preallocate(file, 10));
    OK(MPI_File_get_size(file, &size));
    OK(MPI_File_open(WORLD, "hinted", MPI_MODE_WRONLY | MPI_MODE_APPEND, MPI_INFO_NULL, &again));
    OK(MPI_File_get_position(again, &own));
    OK(MPI_File_get_position_shared(again, &shared));
    CHECK(size == 5000 && own == 5000 && shared == 5000);
    CHECK_FAILS(MPI_File_read(again, &size, 1, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    OK(MPI_File_sync(again));
    OK(MPI_File_close(&again));
    OK(MPI_File_close(&file));
}

static void test_shared_pointer(void) {
    enum { EACH = 50 };
    MPI_File file = open_scratch("log", MPI_INFO_NULL);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    for (int i = 0; i < EACH; i++)
        OK(MPI_File_write_shared(file, (int[]){rank, i}, 2, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write_ordered(file, (int[]){rank, rank}, rank, MPI_INT, MPI_STATUS_IGNORE));

    int log[3 * 2 * EACH + 4], next[3] = {0}, *entry = log;
    size_t size = read_whole("log", log, sizeof log);
    for (int i = 0; i < ranks * EACH; i++, entry += 2)
        CHECK_EQUAL(entry[1], next[entry[0]]++);
    for (int writer = 0; writer < ranks; writer++)
        for (int i = 0; i < writer; i++)
            CHECK_EQUAL(*entry++, writer);
    CHECK_EQUAL(size, (size_t)(entry - log) * sizeof(int));

    int last;
    CHECK_FAILS(MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    OK(MPI_File_seek_shared(file, -ranks, MPI_SEEK_END));
    OK(MPI_File_read_ordered_begin(file, &last, 1, MPI_INT));
    CHECK_FAILS(MPI_File_read_all_end(file, &last, MPI_STATUS_IGNORE), MPI_ERR_IO);
    OK(MPI_File_read_ordered_end(file, &last, MPI_STATUS_IGNORE));
    CHECK_EQUAL(last, entry[rank - ranks]);
    OK(MPI_File_close(&file));
}

static void test_sequential_file(void) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(WORLD, "tape", mode, MPI_INFO_NULL, &file));
    CHECK_FAILS(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    OK(MPI_File_write_shared(file, "12345", 5, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
                         MPI_INFO_NULL));
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, datarep));
    CHECK(displacement == 5L * ranks && etype == MPI_INT && same_text(datarep, "native"));
    OK(MPI_File_close(&file));
}

/* All ranks write and read the same scattered bytes, and must never see a mixture. */
static void test_atomic_mode(void) {
    enum { PIECES = 200 };
    MPI_File file = open_scratch("contested", MPI_INFO_NULL);
    MPI_Datatype scattered;
    MPI_Type_vector(PIECES, 1, 5000, MPI_BYTE, &scattered);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, committed(scattered), "native", MPI_INFO_NULL));
    MPI_Type_free(&scattered);
    OK(MPI_File_set_atomicity(file, true));
    char data[PIECES];
    for (int round = 0; round < 30; round++) {
        memset(data, round * ranks + rank, PIECES);
        OK((round % 2 ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, data, PIECES, MPI_BYTE,
                                                                   MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(file, 0, data, PIECES, MPI_BYTE, MPI_STATUS_IGNORE));
        CHECK(memcmp(data, data + 1, PIECES - 1) == 0);
    }
    OK(MPI_File_close(&file));
}

/* Several are under way at once, and none needs another rank in order to start. */
static void test_requests(void) {
    enum { COUNT = 4, SIZE = 300000 };
    static char data[COUNT][SIZE];
    MPI_File file = open_scratch("busy", MPI_INFO_NULL);
    interleave(file, 100, 0);
    MPI_Request requests[COUNT];
    for (int reads = 0; reads < 2; reads++) {
        if (rank > 0)
            MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++) {
            pattern_fill(data[i], SIZE, reads ? 99 : (uint64_t)rank * COUNT + (uint64_t)i);
            OK(reads ? (i < 2 ? MPI_File_iread : MPI_File_iread_all)(file, data[i], SIZE, MPI_BYTE,
                                                                     &requests[i])
                     : (i % 2 ? MPI_File_iwrite : MPI_File_iwrite_all)(file, data[i], SIZE,
                                                                       MPI_BYTE, &requests[i]));
        }
        if (rank + 1 < ranks)
            MPI_Send(NULL, 0, MPI_BYTE, rank + 1, 0, WORLD);
        for (int i = COUNT - 1; i >= 0; i--) {
            MPI_Status status;
            OK(MPI_Wait(&requests[i], &status));
            CHECK_EQUAL(count_in(&status, MPI_BYTE), SIZE);
            CHECK(pattern_holds(data[i], SIZE, (uint64_t)rank * COUNT + (uint64_t)i));
        }
        OK(MPI_File_seek(file, 0, MPI_SEEK_SET));
    }
    OK(MPI_File_iwrite_all(file, data[0], SIZE, MPI_BYTE, &requests[0]));
    OK(MPI_Request_free(&requests[0]));
    OK(MPI_File_close(&file));
}

static void test_refused_accesses(void) {
    MPI_File file = open_scratch("guarded", MPI_INFO_NULL);
    MPI_Datatype backwards;
    MPI_Type_create_indexed_block(2, 1, (int[]){3, 0}, MPI_INT, &backwards);
    MPI_Datatype filetype = rank == 0 ? committed(backwards) : MPI_INT;
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL), MPI_ERR_IO);
    MPI_Type_free(&backwards);
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "ebcdic", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_FAILS(MPI_File_write(file, "odd", 3, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_File_write_at(file, -1, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    CHECK_FAILS(MPI_File_write_at(file, 1LL << 62, &rank, 1, MPI_INT, MPI_STATUS_IGNORE),
                MPI_ERR_ARG);
    MPI_Offset size;
    OK(MPI_File_get_size(file, &size));
    CHECK_EQUAL(size, 0);
    MPI_File closed = file;
    OK(MPI_File_close(&file));
    CHECK_FAILS(MPI_File_sync(closed), MPI_ERR_FILE);
}

static MPI_File culprit;
static int complaints;

static void complain(MPI_File *file, int *code, ...) {
    CHECK_FAILS(*code, MPI_ERR_NO_SPACE);
    culprit = *file;
    complaints++;
}

/* Every form hears of it, through the handler that the file inherits. */
static void test_full_device(void) {
    static char data[300000];
    MPI_Errhandler handler;
    MPI_File_create_errhandler(complain, &handler);
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    MPI_Errhandler_free(&handler);
    MPI_File file;
    OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    interleave(file, 10, 0);

    MPI_Status status;
    MPI_Request request;
    CHECK_FAILS(MPI_File_write(file, data, 1000, MPI_BYTE, &status), MPI_ERR_NO_SPACE);
    CHECK_EQUAL(count_in(&status, MPI_BYTE), 0);
    CHECK_FAILS(MPI_File_write_all(file, data, 1000, MPI_BYTE, &status), MPI_ERR_NO_SPACE);
    CHECK_EQUAL(count_in(&status, MPI_BYTE), 0);
    OK(MPI_File_iwrite(file, data, sizeof data, MPI_BYTE, &request));
    CHECK_FAILS(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    OK(MPI_File_write_all_begin(file, data, 1000, MPI_BYTE));
    CHECK_FAILS(MPI_File_write_all_end(file, data, &status), MPI_ERR_NO_SPACE);
    CHECK(complaints == 4 && culprit == file);
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    enter_folder();
    test_refused_opens();
    test_hints_and_sizes();
    test_shared_pointer();
    test_sequential_file();
    test_atomic_mode();
    test_requests();
    test_refused_accesses();
    test_full_device();
    leave_folder();
    return MPI_Finalize();
}
