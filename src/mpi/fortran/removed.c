/* Calls that MPI 3.0 removed. In Fortran, their addresses and extents are default integers. */
#include "wrappers.h"

/* The low half is enough for the differences that programs take. */
void pmpi_address_(void *location, int *address, int *ierror) {
    *address = (int)(MPI_Aint)buffer_to_c(location);
    finish(ierror, MPI_SUCCESS);
}

static int ask(int (*call)(MPI_Datatype, MPI_Aint *), MPI_Datatype type, int *answer) {
    MPI_Aint wide = 0;
    int error = call(type, &wide);
    *answer = wide == (int)wide ? (int)wide : MPI_UNDEFINED;
    return error;
}

void pmpi_type_extent_(const MPI_Datatype *datatype, int *extent, int *ierror) {
    finish(ierror, ask(PMPI_Type_extent, *datatype, extent));
}

void pmpi_type_lb_(const MPI_Datatype *datatype, int *displacement, int *ierror) {
    finish(ierror, ask(PMPI_Type_lb, *datatype, displacement));
}

void pmpi_type_ub_(const MPI_Datatype *datatype, int *displacement, int *ierror) {
    finish(ierror, ask(PMPI_Type_ub, *datatype, displacement));
}

static MPI_Aint *widen(const int *values, int count) {
    MPI_Aint *wide = hw_allocate_zeroed(count > 0 ? count : 1, sizeof *wide);
    for (int i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

void pmpi_type_hindexed_(const int *count, const int *array_of_blocklengths,
                         const int *array_of_displacements, const MPI_Datatype *oldtype,
                         MPI_Datatype *newtype, int *ierror) {
    MPI_Aint *places = widen(array_of_displacements, *count);
    finish(ierror,
           PMPI_Type_hindexed(*count, (int *)array_of_blocklengths, places, *oldtype, newtype));
    free(places);
}

void pmpi_type_struct_(const int *count, const int *array_of_blocklengths,
                       const int *array_of_displacements, const MPI_Datatype *array_of_types,
                       MPI_Datatype *newtype, int *ierror) {
    MPI_Aint *places = widen(array_of_displacements, *count);
    finish(ierror, PMPI_Type_struct(*count, (int *)array_of_blocklengths, places,
                                    (MPI_Datatype *)array_of_types, newtype));
    free(places);
}
