/* Datatypes for Fortran's kinds, chosen by size or by precision and range. */
#include "mpi/datatype/shape.h"

#include <float.h>

struct kind_of_number {
    int precision, range;
    MPI_Datatype handle;
};

/* Each list is in the order in which SELECTED_REAL_KIND or SELECTED_INT_KIND would try it. */
enum { KINDS = 5 };
static const struct kind_of_number integers[KINDS] = {
    {0, 2, MPI_INTEGER1},  {0, 4, MPI_INTEGER2},   {0, 9, MPI_INTEGER4},
    {0, 18, MPI_INTEGER8}, {0, 38, MPI_INTEGER16},
};
static const struct kind_of_number reals[KINDS] = {
    {6, 37, MPI_REAL4},
    {15, 307, MPI_REAL8},
    {LDBL_DIG, 4931, MPI_LONG_DOUBLE},
    {33, 4931, MPI_REAL16},
};
static const struct kind_of_number complexes[KINDS] = {
    {6, 37, MPI_COMPLEX8},
    {15, 307, MPI_COMPLEX16},
    {LDBL_DIG, 4931, MPI_C_LONG_DOUBLE_COMPLEX},
    {33, 4931, MPI_COMPLEX32},
};

/* These types count as predefined, so the same arguments give the same handle. */
static struct selection {
    struct selection *next;
    int combiner, precision, range;
    int arguments[2];
    struct datatype type;
} * selections;
static struct hw_lock lock;

static struct selection *add_selection(int combiner, int precision, int range,
                                       const struct datatype *named) {
    struct selection *added = hw_allocate(sizeof *added);
    *added = (struct selection){selections, combiner, precision, range, {precision, range}, *named};
    struct datatype *type = &added->type;
    size_t skipped = combiner == MPI_COMBINER_F90_INTEGER; /* which has no precision */
    type->recipe = (struct recipe){.combiner = combiner,
                                   .numbers[INTEGERS] = added->arguments + skipped,
                                   .lengths[INTEGERS] = HW_COUNT_OF(added->arguments) - skipped};
    type->object = (struct object){.predefined = true};
    object_create(&type->object, KIND_DATATYPE);
    selections = added;
    return added;
}

static int select_kind(int combiner, const struct kind_of_number *kinds, int precision, int range,
                       MPI_Datatype *newtype) {
    REQUIRE_POINTER(NULL, newtype);
    REQUIRE(NULL, precision != MPI_UNDEFINED || range != MPI_UNDEFINED, MPI_ERR_ARG,
            "neither a precision nor a range is given");
    size_t at = 0;
    while (at < KINDS && (kinds[at].precision < precision || kinds[at].range < range))
        at++;
    REQUIRE(NULL, at < KINDS && kinds[at].handle, MPI_ERR_ARG,
            "no Fortran kind has a precision of %d digits and a range of %d",
            precision < 0 ? 0 : precision, range < 0 ? 0 : range);
    const struct datatype *named = NEED_DATATYPE(NULL, kinds[at].handle);

    hw_guard(&lock);
    struct selection *found = selections;
    while (found &&
           (found->combiner != combiner || found->precision != precision || found->range != range))
        found = found->next;
    if (!found)
        found = add_selection(combiner, precision, range, named);
    hw_unguard(&lock);
    *newtype = datatype_handle(&found->type);
    return MPI_SUCCESS;
}

int PMPI_Type_create_f90_integer(int range, MPI_Datatype *newtype) {
    return select_kind(MPI_COMBINER_F90_INTEGER, integers, MPI_UNDEFINED, range, newtype);
}

int PMPI_Type_create_f90_real(int precision, int range, MPI_Datatype *newtype) {
    return select_kind(MPI_COMBINER_F90_REAL, reals, precision, range, newtype);
}

int PMPI_Type_create_f90_complex(int precision, int range, MPI_Datatype *newtype) {
    return select_kind(MPI_COMBINER_F90_COMPLEX, complexes, precision, range, newtype);
}

int PMPI_Type_match_size(int typeclass, int size, MPI_Datatype *datatype) {
    static const struct {
        int typeclass;
        const char *name;
        MPI_Datatype handles[KINDS];
    } classes[] = {
        {MPI_TYPECLASS_INTEGER,
         "integer",
         {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
        {MPI_TYPECLASS_REAL, "real", {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
        {MPI_TYPECLASS_COMPLEX,
         "complex",
         {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
    };
    REQUIRE_POINTER(NULL, datatype);
    for (size_t i = 0; i < HW_COUNT_OF(classes); i++) {
        if (classes[i].typeclass != typeclass)
            continue;
        for (size_t k = 0; k < KINDS && classes[i].handles[k]; k++) {
            if (NEED_DATATYPE(NULL, classes[i].handles[k])->size == (size_t)size) {
                *datatype = classes[i].handles[k];
                return MPI_SUCCESS;
            }
        }
        return FAIL(NULL, MPI_ERR_ARG, "no Fortran %s has %d bytes", classes[i].name, size);
    }
    return FAIL(NULL, MPI_ERR_ARG, "typeclass is %d, which is no MPI_TYPECLASS_ constant",
                typeclass);
}
