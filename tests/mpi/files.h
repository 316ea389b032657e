/* What the tests of MPI-IO share. */
#pragma once

#include "job.h"

#include <fcntl.h>
#include <unistd.h>

#define OK(call) CHECK_EQUAL(call, MPI_SUCCESS)

static int rank, ranks;
static char folder[64] = "/tmp/hawser-files-XXXXXX";

/* All ranks then work in one new folder. */
static inline void enter_folder(void) {
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    CHECK(rank != 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK_EQUAL(chdir(folder), 0);
}

/* Fails if any file was left. */
static inline void leave_folder(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(chdir("/"), 0);
    CHECK(rank != 0 || rmdir(folder) == 0);
}

static inline MPI_File open_scratch(const char *name, MPI_Info info) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(MPI_COMM_WORLD, name, mode, info, &file));
    return file;
}

/* Reads without MPI once all ranks are here, and returns the size. */
static inline size_t read_whole(const char *name, void *data, size_t room) {
    MPI_Barrier(MPI_COMM_WORLD);
    int descriptor = open(name, O_RDONLY);
    ssize_t size = read(descriptor, data, room);
    CHECK(size >= 0);
    close(descriptor);
    MPI_Barrier(MPI_COMM_WORLD);
    return (size_t)size;
}

static inline MPI_Count count_in(const MPI_Status *status, MPI_Datatype type) {
    MPI_Count count;
    OK(MPI_Get_elements_c(status, type, &count));
    return count;
}

static inline MPI_Datatype committed(MPI_Datatype type) {
    OK(MPI_Type_commit(&type));
    return type;
}

/* The ranks take turns with pieces of this many bytes, each followed by a gap. */
static inline void interleave(MPI_File file, int piece, int gap) {
    MPI_Datatype bytes, filetype;
    MPI_Type_contiguous(piece, MPI_BYTE, &bytes);
    MPI_Type_create_resized(bytes, 0, (MPI_Aint)(piece + gap) * ranks, &filetype);
    OK(MPI_File_set_view(file, (MPI_Offset)(piece + gap) * rank, MPI_BYTE, committed(filetype),
                         "native", MPI_INFO_NULL));
    MPI_Type_free(&bytes);
    MPI_Type_free(&filetype);
}
