/* Fortran's arguments, as C needs them.
 *
 * Every argument comes by address, and the length of each string follows the last one. Handles,
 * statuses, integers and logicals have C's form. A constant such as MPI_IN_PLACE is a variable,
 * known by its address: one in a common block for mpif.h and `use mpi`, and another for mpi_f08. */
#pragma once

#include "base/memory.h"
#include "mpi/fortran/hooks.h"

#include <stdbool.h>
#include <stdlib.h>

/* The modules define these, under MPICH's names. */
extern struct {
    int bottom, in_place;
    MPI_Status status_ignore;
} common_buffers __asm__("mpipriv1_");
extern struct {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
} common_arrays __asm__("mpipriv2_");
extern struct { char argvs_null, argv_null; } common_strings __asm__("mpiprivc_");
extern int common_unweighted __asm__("mpifcmb5_");
extern int common_weights_empty __asm__("mpifcmb9_");
extern int common_buffer_automatic __asm__("mpifcmba_");

#define F08_VARIABLE(name) f08_##name __asm__("__mpi_f08_link_constants_MOD_mpi_" #name)
extern int F08_VARIABLE(buffer_automatic), F08_VARIABLE(errcodes_ignore);
extern int F08_VARIABLE(unweighted), F08_VARIABLE(weights_empty);
extern char F08_VARIABLE(argv_null), F08_VARIABLE(argvs_null);
extern int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

#pragma GCC visibility push(hidden)

/* In mpi_f08, ierror is optional. */
static inline void finish(int *ierror, int error) {
    if (ierror)
        *ierror = error;
}

void *buffer_to_c(void *buffer);
MPI_Status *status_to_c(const MPI_Status *status);
int *weight_to_c(const int *weights);
int *errcodes_to_c(int *codes);

/* The caller frees the results. A string loses the blanks at both ends, a label only the last. */
char *string_to_c(const char *text, size_t length);
char *label_to_c(const char *text, size_t length);
/* Cuts the text, or pads it with blanks. */
void string_from_c(char *target, size_t length, const char *text);

/* For the spawn calls. Each list ends in NULL. */
bool is_root(MPI_Comm comm, int root);
char **commands_to_c(const char *commands, size_t length, int count);
char **argv_to_c(const char *argv, size_t length);
char ***argvs_to_c(const char *argvs, size_t length, int count);
void argv_free(char **argv);
void argvs_free(char ***argvs);

#pragma GCC visibility pop
