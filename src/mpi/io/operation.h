/* One read or write, from its checked arguments to its status.
 *
 * A collective one starts with a vote. If several ranks have short pieces, those ranks pass them
 * through an exchange; any other rank goes to the disk by itself. */
#pragma once

#include "coll/coll.h"
#include "mpi/io/file.h"
#include "mpi/io/representation.h"

#pragma GCC visibility push(hidden)

struct operation {
    struct file *file;
    enum direction direction;
    struct hw_buffer place, memory; /* each holds its layout */
    struct conversion conversion;   /* if `stored` is set, that is `memory`, and the type is held */

    struct outcome outcome;
    struct hw_completion done;
    bool has_concluded;
    size_t size; /* for the status; this and `error` are set by operation_conclude */
    int error;
};

/* The arguments that name the program's memory. */
struct items {
    const void *base;
    MPI_Count count;
    MPI_Datatype datatype;
};

/* Checks the items and converts those of a write. Leaves only `place` to be set. After success,
 * operation_conclude must follow. */
HW_MUST_USE int operation_prepare(struct operation *operation, struct file *file,
                                  enum direction direction, struct items items);
/* Converts what was read, and lets go of everything. Further calls do nothing. */
void operation_conclude(struct operation *operation);

/* Returns when the data has moved. */
void operation_run(struct operation *operation, bool is_collective);
/* Takes the operation over, and concludes it when the request ends. */
void operation_start(const struct operation *operation, bool is_collective, MPI_Request *handle);

/* A collective operation that is under way. It counts the operation's `done` down at the end. */
struct collective {
    struct operation *operation;
    struct hw_task task;
    long turn;
    enum { AWAITING_TURN, VOTING, EXCHANGING, SHARING_ERRORS } stage;
    bool wants_exchange;
    struct exchange *exchange;

    struct hw_coll coll;
    struct hw_completion coll_done;
    struct hw_reduction reduction;
    int64_t own[2], all[2];
};

void collective_start(struct collective *collective, struct operation *operation);

#pragma GCC visibility pop
