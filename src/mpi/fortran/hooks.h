/* What libmpi does for libmpifort, beyond its C interface. */
#pragma once

#include <mpi.h>

typedef void fortran_procedure(void);
/* The untyped arguments are integers, of the width that the key was made with. */
typedef void fortran_copy_function(int *object, int *keyval, void *state, void *value, void *copy,
                                   int *wanted, int *ierror);
typedef void fortran_delete_function(int *object, int *keyval, void *value, void *state,
                                     int *ierror);

/* Declares that the callbacks of a new key are Fortran's. */
void hw_fortran_adopt_keyval(int keyval, size_t width);

/* Attributes as numbers. An error takes the name of its call from the end of these names. */
int hw_fortran_MPI_Comm_set_attr(MPI_Comm comm, int keyval, MPI_Aint number);
int hw_fortran_MPI_Comm_get_attr(MPI_Comm comm, int keyval, MPI_Aint *number, int *flag);
int hw_fortran_MPI_Type_set_attr(MPI_Datatype type, int keyval, MPI_Aint number);
int hw_fortran_MPI_Type_get_attr(MPI_Datatype type, int keyval, MPI_Aint *number, int *flag);
int hw_fortran_MPI_Win_set_attr(MPI_Win win, int keyval, MPI_Aint number);
int hw_fortran_MPI_Win_get_attr(MPI_Win win, int keyval, MPI_Aint *number, int *flag);

/* Raises an error that belongs to no object, and returns its code. */
int hw_fortran_fail(int error_class, const char *call, const char *text);
