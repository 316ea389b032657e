/* The calls that read and write. They differ in where they start, in who takes part, and in how
 * they end. */
#include "mpi/io/operation.h"
#include "mpi/p2p/status.h"

#include <string.h>

enum start { AT_OFFSET, AT_OWN_POINTER, AT_SHARED_POINTER, IN_RANK_ORDER };

enum company { ALONE, TOGETHER };

struct access {
    enum direction direction;
    enum company company;
    enum start start;
    MPI_Offset offset;
    struct items items;
};

/* A pointer moves by all that is asked for, even if the file ends sooner. */
static MPI_Offset take_offset(struct file *file, const struct access *access, MPI_Offset etypes) {
    if (access->start == AT_OFFSET)
        return access->offset;
    if (access->start == AT_OWN_POINTER)
        return atomic_fetch_add_explicit(&file->position, etypes, memory_order_relaxed);
    if (access->start == AT_SHARED_POINTER)
        return shared_position_add(file, etypes);
    return shared_position_add_in_order(file, etypes);
}

static int prepare(struct operation *operation, struct file *file, const struct access *access) {
    if (access->start == AT_OFFSET || access->start == AT_OWN_POINTER)
        REQUIRE_SEEKABLE(file);
    MPI_Offset offset = access->offset;
    REQUIRE_NOT_NEGATIVE(file, offset, MPI_ERR_ARG);
    TRY(operation_prepare(operation, file, access->direction, access->items));
    size_t size = operation->memory.size;
    offset = take_offset(file, access, (MPI_Offset)(size / file->view.etype_size));
    int error = view_place(file, offset, size, &operation->place);
    if (error)
        operation_conclude(operation);
    return error;
}

/* Fails only for the arguments. */
static int run(struct operation *operation, struct file *file, const struct access *access) {
    TRY(prepare(operation, file, access));
    operation_run(operation, access->company == TOGETHER);
    operation_conclude(operation);
    return MPI_SUCCESS;
}

static int deliver(struct file *file, MPI_Status *status, size_t size, int error) {
    if (status) /* other MPIs take NULL for MPI_STATUS_IGNORE in these calls */
        status_fill_size(status, size);
    return error ? error_raise_last(file, error) : MPI_SUCCESS;
}

static int blocking(MPI_File fh, const struct access *access, MPI_Status *status) {
    struct file *file = NEED_FILE(fh);
    struct operation operation;
    TRY(run(&operation, file, access));
    return deliver(file, status, operation.size, operation.error);
}

static int nonblocking(MPI_File fh, const struct access *access, MPI_Request *request) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_POINTER(file, request);
    struct operation operation;
    TRY(prepare(&operation, file, access));
    operation_start(&operation, access->company == TOGETHER, request);
    return MPI_SUCCESS;
}

/* It does all the work, since a rank that left to compute would hold up the others. */
static int begin(MPI_File fh, const struct access *access, const char *name) {
    struct file *file = NEED_FILE(fh);
    REQUIRE(file, !file->split.name, MPI_ERR_IO, "MPI_File_%s_begin has not had its end yet",
            file->split.name);
    struct operation operation;
    TRY(run(&operation, file, access));
    file->split = (struct split){name, operation.size, operation.error};
    return MPI_SUCCESS;
}

static int end(MPI_File fh, const char *name, MPI_Status *status) {
    struct file *file = NEED_FILE(fh);
    REQUIRE(file, file->split.name && strcmp(file->split.name, name) == 0, MPI_ERR_IO,
            "no MPI_File_%s_begin is waiting for its end", name);
    file->split.name = NULL;
    return deliver(file, status, file->split.size, file->split.error);
}

/* Each call has `buf`, `count` and `datatype`. */
#define ACCESS(direction, company, start, offset) \
    (&(struct access){direction, company, start, offset, {buf, count, datatype}})

int PMPI_File_read_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Status *status) {
    return blocking(fh, ACCESS(READ, ALONE, AT_OWN_POINTER, 0), status);
}

int PMPI_File_iread_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Request *request) {
    return nonblocking(fh, ACCESS(READ, ALONE, AT_OWN_POINTER, 0), request);
}

int PMPI_File_read_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Status *status) {
    return blocking(fh, ACCESS(READ, ALONE, AT_OFFSET, offset), status);
}

int PMPI_File_iread_at_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Request *request) {
    return nonblocking(fh, ACCESS(READ, ALONE, AT_OFFSET, offset), request);
}

int PMPI_File_read_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                            MPI_Status *status) {
    return blocking(fh, ACCESS(READ, ALONE, AT_SHARED_POINTER, 0), status);
}

int PMPI_File_iread_shared_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Request *request) {
    return nonblocking(fh, ACCESS(READ, ALONE, AT_SHARED_POINTER, 0), request);
}

int PMPI_File_read_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                         MPI_Status *status) {
    return blocking(fh, ACCESS(READ, TOGETHER, AT_OWN_POINTER, 0), status);
}

int PMPI_File_iread_all_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Request *request) {
    return nonblocking(fh, ACCESS(READ, TOGETHER, AT_OWN_POINTER, 0), request);
}

int PMPI_File_read_all_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype) {
    return begin(fh, ACCESS(READ, TOGETHER, AT_OWN_POINTER, 0), "read_all");
}

int PMPI_File_read_all_end(MPI_File fh, void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "read_all", status);
}

int PMPI_File_read_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                            MPI_Datatype datatype, MPI_Status *status) {
    return blocking(fh, ACCESS(READ, TOGETHER, AT_OFFSET, offset), status);
}

int PMPI_File_iread_at_all_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Request *request) {
    return nonblocking(fh, ACCESS(READ, TOGETHER, AT_OFFSET, offset), request);
}

int PMPI_File_read_at_all_begin_c(MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                  MPI_Datatype datatype) {
    return begin(fh, ACCESS(READ, TOGETHER, AT_OFFSET, offset), "read_at_all");
}

int PMPI_File_read_at_all_end(MPI_File fh, void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "read_at_all", status);
}

int PMPI_File_read_ordered_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Status *status) {
    return blocking(fh, ACCESS(READ, TOGETHER, IN_RANK_ORDER, 0), status);
}

int PMPI_File_read_ordered_begin_c(MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype) {
    return begin(fh, ACCESS(READ, TOGETHER, IN_RANK_ORDER, 0), "read_ordered");
}

int PMPI_File_read_ordered_end(MPI_File fh, void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "read_ordered", status);
}

int PMPI_File_write_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, ALONE, AT_OWN_POINTER, 0), status);
}

int PMPI_File_iwrite_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Request *request) {
    return nonblocking(fh, ACCESS(WRITE, ALONE, AT_OWN_POINTER, 0), request);
}

int PMPI_File_write_at_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                         MPI_Datatype datatype, MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, ALONE, AT_OFFSET, offset), status);
}

int PMPI_File_iwrite_at_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                          MPI_Datatype datatype, MPI_Request *request) {
    return nonblocking(fh, ACCESS(WRITE, ALONE, AT_OFFSET, offset), request);
}

int PMPI_File_write_shared_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                             MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, ALONE, AT_SHARED_POINTER, 0), status);
}

int PMPI_File_iwrite_shared_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                              MPI_Request *request) {
    return nonblocking(fh, ACCESS(WRITE, ALONE, AT_SHARED_POINTER, 0), request);
}

int PMPI_File_write_all_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                          MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, TOGETHER, AT_OWN_POINTER, 0), status);
}

int PMPI_File_iwrite_all_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                           MPI_Request *request) {
    return nonblocking(fh, ACCESS(WRITE, TOGETHER, AT_OWN_POINTER, 0), request);
}

int PMPI_File_write_all_begin_c(MPI_File fh, const void *buf, MPI_Count count,
                                MPI_Datatype datatype) {
    return begin(fh, ACCESS(WRITE, TOGETHER, AT_OWN_POINTER, 0), "write_all");
}

int PMPI_File_write_all_end(MPI_File fh, const void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "write_all", status);
}

int PMPI_File_write_at_all_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, TOGETHER, AT_OFFSET, offset), status);
}

int PMPI_File_iwrite_at_all_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                              MPI_Datatype datatype, MPI_Request *request) {
    return nonblocking(fh, ACCESS(WRITE, TOGETHER, AT_OFFSET, offset), request);
}

int PMPI_File_write_at_all_begin_c(MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                                   MPI_Datatype datatype) {
    return begin(fh, ACCESS(WRITE, TOGETHER, AT_OFFSET, offset), "write_at_all");
}

int PMPI_File_write_at_all_end(MPI_File fh, const void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "write_at_all", status);
}

int PMPI_File_write_ordered_c(MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype,
                              MPI_Status *status) {
    return blocking(fh, ACCESS(WRITE, TOGETHER, IN_RANK_ORDER, 0), status);
}

int PMPI_File_write_ordered_begin_c(MPI_File fh, const void *buf, MPI_Count count,
                                    MPI_Datatype datatype) {
    return begin(fh, ACCESS(WRITE, TOGETHER, IN_RANK_ORDER, 0), "write_ordered");
}

int PMPI_File_write_ordered_end(MPI_File fh, const void *buf, MPI_Status *status) {
    (void)buf;
    return end(fh, "write_ordered", status);
}
