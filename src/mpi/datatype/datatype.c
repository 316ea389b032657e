/* The life of a datatype, the checks on a buffer, and what users may ask of a type. */
#include "mpi/datatype/shape.h"
#include "mpi/object/attribute.h"

#include <limits.h>
#include <string.h>

void datatype_commit(struct datatype *type) {
    const struct hw_layout *layout = type->layout;
    type->committed = true;
    type->plain = layout->blocks == 1 && layout->low == 0 && type->size <= INT_MAX &&
                  type->extent == (MPI_Aint)type->size;
}

void datatype_destroy(struct datatype *type) {
    handle_remove(KIND_DATATYPE, type->object.id);
    object_destroy(&type->object);
    hw_layout_release(type->layout);
    for (size_t i = 0; i < type->field_count; i++)
        datatype_release(type->fields[i].type);
    free(type);
}

MPI_Datatype datatype_hand_out(struct datatype *type) {
    if (!type->object.predefined)
        hw_count_add(&type->users_handles, 1);
    datatype_hold(type);
    return datatype_handle(type);
}

int PMPI_Type_commit(MPI_Datatype *datatype) {
    REQUIRE_POINTER(NULL, datatype);
    struct datatype *type = NEED_DATATYPE(NULL, *datatype);
    if (!type->committed)
        datatype_commit(type);
    return MPI_SUCCESS;
}

int PMPI_Type_free(MPI_Datatype *datatype) {
    REQUIRE_POINTER(NULL, datatype);
    struct datatype *type = NEED_DATATYPE(NULL, *datatype);
    REQUIRE(NULL, !type->object.predefined, MPI_ERR_TYPE, "%s is predefined, and cannot be freed",
            type->object.name ? type->object.name : "the datatype");
    long handles = hw_count_add(&type->users_handles, -1);
    int error = MPI_SUCCESS;
    if (handles < 0)
        error = FAIL(NULL, MPI_ERR_TYPE, "datatype %#x has been freed before", type->object.id);
    else if (handles == 0)
        error = attributes_delete_all(&type->object);
    if (error) {
        hw_count_add(&type->users_handles, 1);
        return error;
    }
    *datatype = MPI_DATATYPE_NULL;
    datatype_release(type);
    return MPI_SUCCESS;
}

int datatype_check(const void *on, MPI_Count count, MPI_Datatype handle, struct datatype **type) {
    REQUIRE_COUNT(on, count);
    if (count == 0 && handle == MPI_DATATYPE_NULL)
        handle = MPI_BYTE;
    struct datatype *found = NEED_DATATYPE(on, handle);
    REQUIRE(on, found->committed, MPI_ERR_TYPE,
            "datatype %#x is not committed; call MPI_Type_commit first", found->object.id);
    ptrdiff_t product;
    REQUIRE(on,
            !__builtin_mul_overflow(count, found->size, &product) &&
                !__builtin_mul_overflow(count, found->extent, &product),
            MPI_ERR_COUNT, "%lld items of %zu bytes are more than any address space holds",
            (long long)count, found->size);
    *type = found;
    return MPI_SUCCESS;
}

int datatype_check_buffer(const void *on, const void *base, MPI_Count count, MPI_Datatype handle,
                          struct datatype **type) {
    TRY(datatype_check(on, count, handle, type));
    if (count == 0 || (*type)->size == 0)
        return MPI_SUCCESS;
    REQUIRE(on, base != MPI_IN_PLACE, MPI_ERR_BUFFER,
            "MPI_IN_PLACE is not allowed for this buffer");
    /* NULL is also MPI_BOTTOM, which goes with a type that holds addresses. */
    REQUIRE(on, base || (*type)->layout->low != 0, MPI_ERR_BUFFER,
            "the buffer is NULL, but its count is %lld", (long long)count);
    return MPI_SUCCESS;
}

int PMPI_Type_size_c(MPI_Datatype datatype, MPI_Count *size) {
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE_POINTER(NULL, size);
    *size = (MPI_Count)type->size;
    return MPI_SUCCESS;
}

int PMPI_Type_get_extent_c(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent) {
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE_POINTER(NULL, lb);
    REQUIRE_POINTER(NULL, extent);
    *lb = type->lb;
    *extent = type->extent;
    return MPI_SUCCESS;
}

int PMPI_Type_get_true_extent_c(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent) {
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE_POINTER(NULL, true_lb);
    REQUIRE_POINTER(NULL, true_extent);
    *true_lb = type->layout->low;
    *true_extent = type->layout->high - type->layout->low;
    return MPI_SUCCESS;
}

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count *size) {
    return PMPI_Type_size_c(datatype, size);
}

int PMPI_Type_get_extent_x(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent) {
    return PMPI_Type_get_extent_c(datatype, lb, extent);
}

int PMPI_Type_get_true_extent_x(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent) {
    return PMPI_Type_get_true_extent_c(datatype, true_lb, true_extent);
}

int PMPI_Type_get_envelope_c(MPI_Datatype datatype, MPI_Count *num_integers,
                             MPI_Count *num_addresses, MPI_Count *num_large_counts,
                             MPI_Count *num_datatypes, int *combiner) {
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE(NULL, num_integers && num_addresses && num_large_counts && num_datatypes && combiner,
            MPI_ERR_ARG, "a pointer to a result is NULL");
    *num_integers = (MPI_Count)type->recipe.lengths[INTEGERS];
    *num_addresses = (MPI_Count)type->recipe.lengths[ADDRESSES];
    *num_large_counts = (MPI_Count)type->recipe.lengths[LARGE_COUNTS];
    *num_datatypes = type->object.predefined ? 0 : (MPI_Count)type->field_count;
    *combiner = type->recipe.combiner;
    return MPI_SUCCESS;
}

static int require_int_recipe(MPI_Datatype datatype) {
    const struct recipe *recipe = &NEED_DATATYPE(NULL, datatype)->recipe;
    REQUIRE(NULL, recipe->lengths[LARGE_COUNTS] == 0 && recipe->lengths[INTEGERS] <= INT_MAX,
            MPI_ERR_TYPE, "the datatype was made with large counts; use the _c form of this call");
    return MPI_SUCCESS;
}

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                           int *num_datatypes, int *combiner) {
    TRY(require_int_recipe(datatype));
    REQUIRE(NULL, num_integers && num_addresses && num_datatypes, MPI_ERR_ARG,
            "a pointer to a result is NULL");
    MPI_Count integers, addresses, counts, datatypes;
    TRY(PMPI_Type_get_envelope_c(datatype, &integers, &addresses, &counts, &datatypes, combiner));
    *num_integers = (int)integers;
    *num_addresses = (int)addresses;
    *num_datatypes = (int)datatypes;
    return MPI_SUCCESS;
}

static int require_room(const char *name, const void *array, MPI_Count room, size_t needed) {
    REQUIRE(NULL, needed == 0 || (array && room >= (MPI_Count)needed), MPI_ERR_ARG,
            "the datatype has %zu %s, but there is room for %lld", needed, name,
            array ? (long long)room : 0);
    return MPI_SUCCESS;
}

int PMPI_Type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                             MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[],
                             MPI_Aint addresses[], MPI_Count large_counts[],
                             MPI_Datatype datatypes[]) {
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    const struct recipe *recipe = &type->recipe;
    REQUIRE(NULL, recipe->combiner != MPI_COMBINER_NAMED, MPI_ERR_TYPE,
            "%s is a named datatype, which has no contents", type->object.name);
    TRY(require_room("integers", integers, max_integers, recipe->lengths[INTEGERS]));
    TRY(require_room("addresses", addresses, max_addresses, recipe->lengths[ADDRESSES]));
    TRY(require_room("large counts", large_counts, max_large_counts,
                     recipe->lengths[LARGE_COUNTS]));
    TRY(require_room("datatypes", datatypes, max_datatypes, type->field_count));
    void *arrays[NUMBER_KINDS] = {integers, addresses, large_counts};
    for (enum number_kind kind = 0; kind < NUMBER_KINDS; kind++)
        if (recipe->lengths[kind])
            memcpy(arrays[kind], recipe->numbers[kind], recipe->lengths[kind] * number_size(kind));
    for (size_t i = 0; i < type->field_count; i++)
        datatypes[i] = datatype_hand_out(type->fields[i].type);
    return MPI_SUCCESS;
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                           int max_datatypes, int integers[], MPI_Aint addresses[],
                           MPI_Datatype datatypes[]) {
    TRY(require_int_recipe(datatype));
    return PMPI_Type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes,
                                    integers, addresses, NULL, datatypes);
}

int PMPI_Get_address(const void *location, MPI_Aint *address) {
    REQUIRE_POINTER(NULL, address);
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint displacement) {
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)displacement);
}

MPI_Aint PMPI_Aint_diff(MPI_Aint address, MPI_Aint base) {
    return (MPI_Aint)((uintptr_t)address - (uintptr_t)base);
}
