/* Generalized requests and data representations. C's callbacks here call Fortran's, which take
 * every argument by address and return their code in the last. */
#include "wrappers.h"

#include <dlfcn.h>

struct generalized {
    void (*query)(MPI_Aint *state, MPI_Status *status, int *ierror);
    void (*free)(MPI_Aint *state, int *ierror);
    void (*cancel)(MPI_Aint *state, int *complete, int *ierror);
    MPI_Aint state, *original_state;
};

/* The caller's variable may be gone, so callbacks get a copy. But programs that change the state in
 * a callback expect to see that in their variable, as other libraries pass its address. */
static void write_back(struct generalized *user, MPI_Aint state) {
    if (state != user->state)
        *user->original_state = user->state = state;
}

static int query_request(void *context, MPI_Status *status) {
    struct generalized *user = context;
    int error = MPI_SUCCESS;
    MPI_Aint state = user->state;
    user->query(&state, status, &error);
    write_back(user, state);
    return error;
}

static int free_request(void *context) {
    struct generalized *user = context;
    int error = MPI_SUCCESS;
    MPI_Aint state = user->state;
    user->free(&state, &error);
    write_back(user, state);
    free(user);
    return error;
}

static int cancel_request(void *context, int complete) {
    struct generalized *user = context;
    int error = MPI_SUCCESS;
    MPI_Aint state = user->state;
    user->cancel(&state, &complete, &error);
    write_back(user, state);
    return error;
}

void pmpi_grequest_start_(fortran_procedure *query_fn, fortran_procedure *free_fn,
                          fortran_procedure *cancel_fn, const MPI_Aint *extra_state,
                          MPI_Request *request, int *ierror) {
    struct generalized *user = hw_allocate(sizeof *user);
    *user = (struct generalized){(void *)query_fn, (void *)free_fn, (void *)cancel_fn, *extra_state,
                                 (MPI_Aint *)extra_state};
    int error = PMPI_Grequest_start(query_request, free_request, cancel_request, user, request);
    if (error)
        free(user);
    finish(ierror, error);
}

/* The count is a default integer or a wide one. */
typedef void conversion(void *memory, MPI_Datatype *type, void *count, void *file,
                        MPI_Offset *position, MPI_Aint *state, int *ierror);

struct representation {
    conversion *read, *write;
    void (*extent)(MPI_Datatype *type, MPI_Aint *extent, MPI_Aint *state, int *ierror);
    MPI_Aint state;
};

/* Only its address matters. */
fortran_procedure pmpi_conversion_fn_null_;
void pmpi_conversion_fn_null_(void) {
}

/* A program that is not position-independent has an address of its own for a library's function. */
static bool converts(fortran_procedure *function) {
    return function != pmpi_conversion_fn_null_ &&
           (void *)function != dlsym(RTLD_DEFAULT, "mpi_conversion_fn_null_") &&
           (void *)function != dlsym(RTLD_DEFAULT, "mpi_conversion_fn_null_c_");
}

static int read_large(void *memory, MPI_Datatype type, MPI_Count count, void *file,
                      MPI_Offset position, void *context) {
    struct representation *user = context;
    int error = MPI_SUCCESS;
    user->read(memory, &type, &count, file, &position, &user->state, &error);
    return error;
}

static int write_large(void *memory, MPI_Datatype type, MPI_Count count, void *file,
                       MPI_Offset position, void *context) {
    struct representation *user = context;
    int error = MPI_SUCCESS;
    user->write(memory, &type, &count, file, &position, &user->state, &error);
    return error;
}

/* On a little-endian processor, a wide count that is small also reads as a default integer. */
static int read_small(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                      void *context) {
    return read_large(memory, type, count, file, position, context);
}

static int write_small(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                       void *context) {
    return write_large(memory, type, count, file, position, context);
}

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *context) {
    struct representation *user = context;
    int error = MPI_SUCCESS;
    user->extent(&type, extent, &user->state, &error);
    return error;
}

/* Takes the name. A representation lasts as long as the process. */
static int register_datarep(char *name, fortran_procedure *read, fortran_procedure *write,
                            fortran_procedure *extent, MPI_Aint state, bool large) {
    struct representation *user = hw_allocate(sizeof *user);
    *user = (struct representation){(conversion *)read, (conversion *)write, (void *)extent, state};
    bool reads = converts(read), writes = converts(write);
    int error;
    if (large)
        error = PMPI_Register_datarep_c(name, reads ? read_large : NULL,
                                        writes ? write_large : NULL, extent_in_file, user);
    else
        error = PMPI_Register_datarep(name, reads ? read_small : NULL, writes ? write_small : NULL,
                                      extent_in_file, user);
    if (error)
        free(user);
    free(name);
    return error;
}

void pmpi_register_datarep_(const char *datarep, fortran_procedure *read_conversion_fn,
                            fortran_procedure *write_conversion_fn,
                            fortran_procedure *dtype_file_extent_fn, const MPI_Aint *extra_state,
                            int *ierror, size_t datarep_length) {
    finish(ierror,
           register_datarep(string_to_c(datarep, datarep_length), read_conversion_fn,
                            write_conversion_fn, dtype_file_extent_fn, *extra_state, false));
}

void pmpi_register_datarep_c_f08_(const char *datarep, fortran_procedure *read_conversion_fn,
                                  fortran_procedure *write_conversion_fn,
                                  fortran_procedure *dtype_file_extent_fn,
                                  const MPI_Aint *extra_state, int *ierror, size_t datarep_length) {
    finish(ierror, register_datarep(string_to_c(datarep, datarep_length), read_conversion_fn,
                                    write_conversion_fn, dtype_file_extent_fn, *extra_state, true));
}
