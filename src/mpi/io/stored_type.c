/* A datatype as it lies in a file that is not native. Its constructors are called again, with each
 * predefined type replaced by as many bytes as it has in the file. So displacements in items scale,
 * those in bytes stay, and nothing is padded: all as the standard asks. */
#include "mpi/datatype/shape.h"
#include "mpi/io/representation.h"

/* The constructor's numbers, whatever their widths were: ints, addresses, large counts. */
static MPI_Count *numbers_of(const struct recipe *recipe) {
    size_t total =
        recipe->lengths[INTEGERS] + recipe->lengths[ADDRESSES] + recipe->lengths[LARGE_COUNTS];
    MPI_Count *numbers = hw_allocate_zeroed(total + 1, sizeof *numbers), *next = numbers;
    for (enum number_kind kind = 0; kind < NUMBER_KINDS; kind++)
        for (size_t i = 0; i < recipe->lengths[kind]; i++)
            *next++ = number_at((struct numbers){kind, recipe->numbers[kind]}, (MPI_Count)i);
    return numbers;
}

/* In these two, the large-count form has moved the array's sizes behind the ints. */
static int remake_subarray(const struct recipe *recipe, const MPI_Count *numbers, MPI_Datatype old,
                           MPI_Datatype *made) {
    const int *ints = recipe->numbers[INTEGERS];
    size_t int_count = recipe->lengths[INTEGERS], dimensions = (size_t)ints[0];
    const MPI_Count *sizes = numbers + (recipe->lengths[LARGE_COUNTS] ? int_count : 1);
    return PMPI_Type_create_subarray_c(ints[0], sizes, sizes + dimensions, sizes + 2 * dimensions,
                                       ints[int_count - 1], old, made);
}

static int remake_darray(const struct recipe *recipe, const MPI_Count *numbers, MPI_Datatype old,
                         MPI_Datatype *made) {
    const int *ints = recipe->numbers[INTEGERS];
    size_t int_count = recipe->lengths[INTEGERS], dimensions = (size_t)ints[2];
    const MPI_Count *sizes = numbers + (recipe->lengths[LARGE_COUNTS] ? int_count : 3);
    const int *order = &ints[int_count - 1];
    return PMPI_Type_create_darray_c(ints[0], ints[1], ints[2], sizes, order - 3 * dimensions,
                                     order - 2 * dimensions, order - dimensions, *order, old, made);
}

static int remake(const struct recipe *recipe, const MPI_Count *n, const MPI_Datatype *old,
                  MPI_Datatype *made) {
    switch (recipe->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        return PMPI_Type_contiguous_c(n[0], *old, made);
    case MPI_COMBINER_VECTOR:
        return PMPI_Type_vector_c(n[0], n[1], n[2], *old, made);
    case MPI_COMBINER_HVECTOR:
        return PMPI_Type_create_hvector_c(n[0], n[1], n[2], *old, made);
    case MPI_COMBINER_INDEXED:
        return PMPI_Type_indexed_c(n[0], n + 1, n + 1 + n[0], *old, made);
    case MPI_COMBINER_HINDEXED:
        return PMPI_Type_create_hindexed_c(n[0], n + 1, n + 1 + n[0], *old, made);
    case MPI_COMBINER_INDEXED_BLOCK:
        return PMPI_Type_create_indexed_block_c(n[0], n[1], n + 2, *old, made);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return PMPI_Type_create_hindexed_block_c(n[0], n[1], n + 2, *old, made);
    case MPI_COMBINER_STRUCT:
        return PMPI_Type_create_struct_c(n[0], n + 1, n + 1 + n[0], old, made);
    case MPI_COMBINER_SUBARRAY:
        return remake_subarray(recipe, n, *old, made);
    case MPI_COMBINER_DARRAY:
        return remake_darray(recipe, n, *old, made);
    case MPI_COMBINER_RESIZED:
        return PMPI_Type_create_resized_c(*old, n[0], n[1], made);
    default:
        return PMPI_Type_dup(*old, made);
    }
}

static int remake_derived(const void *on, const struct representation *representation,
                          const struct datatype *type, MPI_Datatype *made) {
    MPI_Datatype *old = hw_allocate_zeroed(type->field_count + 1, sizeof(MPI_Datatype));
    size_t ready = 0;
    int error = MPI_SUCCESS;
    while (ready < type->field_count && !error) {
        struct datatype *field;
        error = representation_type(on, representation, type->fields[ready].type, &field);
        if (!error)
            old[ready++] = datatype_handle(field);
    }
    MPI_Count *numbers = numbers_of(&type->recipe);
    if (!error)
        error = remake(&type->recipe, numbers, old, made);
    while (ready > 0)
        datatype_release(FIND(KIND_DATATYPE, old[--ready]));
    free(numbers);
    free(old);
    return error;
}

int representation_type(const void *on, const struct representation *representation,
                        struct datatype *type, struct datatype **stored) {
    bool is_predefined = type->object.predefined || type->basic == type;
    if (representation->form == AS_IN_MEMORY || (is_predefined && type->size == 0)) {
        datatype_hold(type);
        *stored = type;
        return MPI_SUCCESS;
    }
    MPI_Datatype made;
    if (is_predefined) {
        size_t size;
        TRY(representation_size(on, representation, type, &size));
        TRY(PMPI_Type_contiguous_c((MPI_Count)size, MPI_BYTE, &made));
    } else {
        TRY(remake_derived(on, representation, type, &made));
    }
    *stored = NEED_DATATYPE(on, made);
    return MPI_SUCCESS;
}
