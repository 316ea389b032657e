#include "mpi/fortran/arguments.h"

#include <string.h>

/* Lets C code recognise the constants that Fortran passes to it. */
__attribute__((constructor)) static void publish_constants(void) {
    MPI_F_STATUS_IGNORE = (MPI_Fint *)&common_buffers.status_ignore;
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)&common_arrays.statuses_ignore;
    MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
    MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
}

void *buffer_to_c(void *buffer) {
    if (buffer == &common_buffers.in_place || buffer == &MPIR_F08_MPI_IN_PLACE)
        return MPI_IN_PLACE;
    if (buffer == &common_buffers.bottom || buffer == &MPIR_F08_MPI_BOTTOM)
        return MPI_BOTTOM;
    if (buffer == &common_buffer_automatic || buffer == &f08_buffer_automatic)
        return MPI_BUFFER_AUTOMATIC;
    return buffer;
}

MPI_Status *status_to_c(const MPI_Status *status) {
    const void *given = status;
    bool ignored =
        given == &common_buffers.status_ignore || given == &common_arrays.statuses_ignore ||
        given == &MPIR_F08_MPI_STATUS_IGNORE_OBJ || given == &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    return ignored ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

int *weight_to_c(const int *weights) {
    if (weights == &common_unweighted || weights == &f08_unweighted)
        return MPI_UNWEIGHTED;
    if (weights == &common_weights_empty || weights == &f08_weights_empty)
        return MPI_WEIGHTS_EMPTY;
    return (int *)weights;
}

int *errcodes_to_c(int *codes) {
    bool ignored = codes == &common_arrays.errcodes_ignore || codes == &f08_errcodes_ignore;
    return ignored ? MPI_ERRCODES_IGNORE : codes;
}

static size_t trimmed_length(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

char *label_to_c(const char *text, size_t length) {
    length = trimmed_length(text, length);
    return memcpy(hw_allocate_zeroed(length + 1, 1), text, length);
}

char *string_to_c(const char *text, size_t length) {
    size_t blanks = 0;
    while (blanks < length && text[blanks] == ' ')
        blanks++;
    return label_to_c(text + blanks, length - blanks);
}

void string_from_c(char *target, size_t length, const char *text) {
    size_t used = strnlen(text, length);
    memcpy(target, text, used);
    memset(target + used, ' ', length - used);
}

bool is_root(MPI_Comm comm, int root) {
    int rank;
    return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

static char **list_to_c(const char *first, size_t length, size_t stride, size_t count) {
    char **list = hw_allocate_zeroed(count + 1, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = string_to_c(first + i * stride, length);
    return list;
}

/* A blank string ends a list of arguments. */
static char **arguments_to_c(const char *first, size_t length, size_t stride) {
    size_t count = 0;
    while (trimmed_length(first + count * stride, length) > 0)
        count++;
    return list_to_c(first, length, stride, count);
}

char **commands_to_c(const char *commands, size_t length, int count) {
    return count > 0 ? list_to_c(commands, length, length, count) : NULL;
}

char **argv_to_c(const char *argv, size_t length) {
    if (argv == &common_strings.argv_null || argv == &f08_argv_null)
        return MPI_ARGV_NULL;
    return arguments_to_c(argv, length, length);
}

/* Row i of the matrix holds the arguments of command i. */
char ***argvs_to_c(const char *argvs, size_t length, int count) {
    if (count <= 0 || argvs == &common_strings.argvs_null || argvs == &f08_argvs_null)
        return MPI_ARGVS_NULL;
    char ***lists = hw_allocate_zeroed((size_t)count + 1, sizeof *lists);
    for (int i = 0; i < count; i++)
        lists[i] = arguments_to_c(argvs + i * length, length, count * length);
    return lists;
}

void argv_free(char **argv) {
    for (char **each = argv; each && *each; each++)
        free(*each);
    free(argv);
}

void argvs_free(char ***argvs) {
    for (char ***each = argvs; each && *each; each++)
        argv_free(*each);
    free(argvs);
}
