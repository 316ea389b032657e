/* What the tests of communicators and other objects share. */
#pragma once

#include "support/check.h"

#include <mpi.h>
#include <string.h>

enum { MOST_RANKS = 64 };

static inline int rank_in(MPI_Comm comm) {
    int rank;
    CHECK_EQUAL(MPI_Comm_rank(comm, &rank), MPI_SUCCESS);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    CHECK_EQUAL(MPI_Comm_size(comm, &size), MPI_SUCCESS);
    return size;
}

static inline int class_of(int code) {
    int error_class;
    CHECK_EQUAL(MPI_Error_class(code, &error_class), MPI_SUCCESS);
    return error_class;
}

static inline const char *text_of(int code) {
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK_EQUAL(length, strlen(text));
    return text;
}

#define CHECK_FAILS(call, error_class) CHECK_EQUAL(class_of(call), error_class)
#define CHECK_SAYS(call, error_class, words) \
    do {                                     \
        int code = (call);                   \
        CHECK_FAILS(code, error_class);      \
        CHECK(strstr(text_of(code), words)); \
    } while (0)

/* NULL if the key is not set. */
static inline const char *value_of(MPI_Info info, const char *key) {
    static char value[MPI_MAX_INFO_VAL + 1];
    int length = sizeof value, found;
    CHECK_EQUAL(MPI_Info_get_string(info, key, &length, value, &found), MPI_SUCCESS);
    return found ? value : NULL;
}

static inline int same_text(const char *text, const char *wanted) {
    return text && strcmp(text, wanted) == 0;
}

/* Messages must reach these processes, in rank order: the remote ones of an intercommunicator.
 * Each is known by `identity`, usually its rank in the world. */
static inline void check_peers(MPI_Comm comm, int identity, const int *wanted, int count) {
    int is_inter, size = size_of(comm);
    MPI_Comm_test_inter(comm, &is_inter);
    if (is_inter)
        MPI_Comm_remote_size(comm, &size);
    CHECK_EQUAL(size, count);
    for (int peer = 0; peer < count; peer++)
        MPI_Send(&identity, 1, MPI_INT, peer, 0, comm);
    for (int peer = 0; peer < count; peer++) {
        MPI_Recv(&identity, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(identity, wanted[peer]);
    }
}
