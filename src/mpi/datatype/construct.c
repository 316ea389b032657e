/* The constructors that repeat or list blocks. Each serves all the widths of its arguments, and
 * records them as they came. */
#include "mpi/datatype/shape.h"
#include "mpi/object/attribute.h"

static int contiguous(struct numbers counts, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    MPI_Count count = number_at(counts, 0);
    REQUIRE_COUNT(NULL, count);
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);
    struct shape shape = {0};
    shape_add(&shape, 0, old, count, old->extent);
    struct ingredients from = {MPI_COMBINER_CONTIGUOUS, ARGUMENTS({counts, 1}), .old = old};
    TRY(datatype_create(&shape, &from, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

static int vector(int combiner, struct numbers counts, struct numbers lengths,
                  struct numbers strides, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    MPI_Count count = number_at(counts, 0), blocklength = number_at(lengths, 0);
    REQUIRE_COUNT(NULL, count);
    REQUIRE_NOT_NEGATIVE(NULL, blocklength, MPI_ERR_ARG);
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);
    wide unit = combiner == MPI_COMBINER_VECTOR ? old->extent : 1;
    struct shape shape = {0};
    TRY(shape_add_blocks(&shape, 0, old, blocklength, count, unit * number_at(strides, 0)));
    struct ingredients from = {combiner, ARGUMENTS({counts, 1}, {lengths, 1}, {strides, 1}),
                               .old = old};
    TRY(datatype_create(&shape, &from, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

static int check_blocks(MPI_Count count, struct numbers lengths, MPI_Count length_count,
                        struct numbers displacements) {
    REQUIRE_COUNT(NULL, count);
    REQUIRE(NULL, lengths.values || count == 0, MPI_ERR_ARG, "array_of_blocklengths is NULL");
    REQUIRE(NULL, displacements.values || count == 0, MPI_ERR_ARG,
            "array_of_displacements is NULL");
    for (MPI_Count i = 0; i < length_count; i++)
        REQUIRE(NULL, number_at(lengths, i) >= 0, MPI_ERR_ARG,
                "the length of block %lld is %lld, which is negative", (long long)i,
                (long long)number_at(lengths, i));
    return MPI_SUCCESS;
}

static int indexed(int combiner, struct numbers counts, struct numbers lengths,
                   struct numbers displacements, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    bool in_items = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    bool varies = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_HINDEXED;
    MPI_Count count = number_at(counts, 0), length_count = varies ? count : 1;
    TRY(check_blocks(count, lengths, length_count, displacements));
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);
    struct shape shape = {0};
    TRY(shape_add_list(
        &shape, old,
        (struct block_list){count, lengths, displacements, varies, in_items ? old->extent : 1}));
    struct ingredients from = {
        combiner, ARGUMENTS({counts, 1}, {lengths, length_count}, {displacements, count}),
        .old = old};
    TRY(datatype_create(&shape, &from, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

static int structure(struct numbers counts, struct numbers lengths, struct numbers displacements,
                     const MPI_Datatype *array_of_types, MPI_Datatype *newtype) {
    MPI_Count count = number_at(counts, 0);
    TRY(check_blocks(count, lengths, count, displacements));
    REQUIRE_ARRAY(NULL, array_of_types, count);
    for (MPI_Count i = 0; i < count; i++)
        (void)NEED_DATATYPE(NULL, array_of_types[i]);
    REQUIRE_POINTER(NULL, newtype);
    struct shape shape = {0};
    for (MPI_Count i = 0; i < count; i++) {
        const struct datatype *member = FIND(KIND_DATATYPE, array_of_types[i]);
        shape_add(&shape, number_at(displacements, i), member, number_at(lengths, i),
                  member->extent);
    }
    shape_pad(&shape);
    struct datatype *type;
    struct ingredients from = {MPI_COMBINER_STRUCT,
                               ARGUMENTS({counts, 1}, {lengths, count}, {displacements, count}),
                               .field_count = (size_t)count};
    TRY(datatype_create(&shape, &from, &type));
    for (MPI_Count i = 0; i < count; i++) {
        struct datatype *member = NEED_DATATYPE(NULL, array_of_types[i]);
        type->fields[i] = (struct field){member, (size_t)number_at(lengths, i)};
        datatype_hold(member);
    }
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

static int resized(MPI_Datatype oldtype, struct numbers lb, struct numbers extent,
                   MPI_Datatype *newtype) {
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);
    struct shape shape = {0};
    shape_add(&shape, 0, old, 1, 0);
    shape_resize(&shape, number_at(lb, 0), number_at(extent, 0));
    struct ingredients from = {MPI_COMBINER_RESIZED, ARGUMENTS({lb, 1}, {extent, 1}), .old = old};
    TRY(datatype_create(&shape, &from, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

int PMPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);
    struct shape shape = {0};
    shape_add(&shape, 0, old, 1, 0);
    TRY(datatype_create(&shape, &(struct ingredients){MPI_COMBINER_DUP, .old = old}, &type));
    if (old->committed)
        datatype_commit(type);
    int error = attributes_copy(&type->object, &old->object);
    *newtype = error ? MPI_DATATYPE_NULL : datatype_handle(type);
    if (error)
        datatype_release(type);
    return error;
}

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return contiguous(INTS(&count), oldtype, newtype);
}

int PMPI_Type_contiguous_c(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return contiguous(COUNTS(&count), oldtype, newtype);
}

int PMPI_Type_vector(int count, int length, int stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype) {
    return vector(MPI_COMBINER_VECTOR, INTS(&count), INTS(&length), INTS(&stride), oldtype,
                  newtype);
}

int PMPI_Type_vector_c(MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype oldtype,
                       MPI_Datatype *newtype) {
    return vector(MPI_COMBINER_VECTOR, COUNTS(&count), COUNTS(&length), COUNTS(&stride), oldtype,
                  newtype);
}

int PMPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype oldtype,
                             MPI_Datatype *newtype) {
    return vector(MPI_COMBINER_HVECTOR, INTS(&count), INTS(&length), AINTS(&stride), oldtype,
                  newtype);
}

int PMPI_Type_create_hvector_c(MPI_Count count, MPI_Count length, MPI_Count stride,
                               MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return vector(MPI_COMBINER_HVECTOR, COUNTS(&count), COUNTS(&length), COUNTS(&stride), oldtype,
                  newtype);
}

int PMPI_Type_indexed(int count, const int lengths[], const int displacements[],
                      MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_INDEXED, INTS(&count), INTS(lengths), INTS(displacements), oldtype,
                   newtype);
}

int PMPI_Type_indexed_c(MPI_Count count, const MPI_Count lengths[], const MPI_Count displacements[],
                        MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_INDEXED, COUNTS(&count), COUNTS(lengths), COUNTS(displacements),
                   oldtype, newtype);
}

int PMPI_Type_create_hindexed(int count, const int lengths[], const MPI_Aint displacements[],
                              MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_HINDEXED, INTS(&count), INTS(lengths), AINTS(displacements),
                   oldtype, newtype);
}

int PMPI_Type_create_hindexed_c(MPI_Count count, const MPI_Count lengths[],
                                const MPI_Count displacements[], MPI_Datatype oldtype,
                                MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_HINDEXED, COUNTS(&count), COUNTS(lengths), COUNTS(displacements),
                   oldtype, newtype);
}

int PMPI_Type_create_indexed_block(int count, int length, const int displacements[],
                                   MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_INDEXED_BLOCK, INTS(&count), INTS(&length), INTS(displacements),
                   oldtype, newtype);
}

int PMPI_Type_create_indexed_block_c(MPI_Count count, MPI_Count length,
                                     const MPI_Count displacements[], MPI_Datatype oldtype,
                                     MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_INDEXED_BLOCK, COUNTS(&count), COUNTS(&length),
                   COUNTS(displacements), oldtype, newtype);
}

int PMPI_Type_create_hindexed_block(int count, int length, const MPI_Aint displacements[],
                                    MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_HINDEXED_BLOCK, INTS(&count), INTS(&length), AINTS(displacements),
                   oldtype, newtype);
}

int PMPI_Type_create_hindexed_block_c(MPI_Count count, MPI_Count length,
                                      const MPI_Count displacements[], MPI_Datatype oldtype,
                                      MPI_Datatype *newtype) {
    return indexed(MPI_COMBINER_HINDEXED_BLOCK, COUNTS(&count), COUNTS(&length),
                   COUNTS(displacements), oldtype, newtype);
}

int PMPI_Type_create_struct(int count, const int lengths[], const MPI_Aint displacements[],
                            const MPI_Datatype types[], MPI_Datatype *newtype) {
    return structure(INTS(&count), INTS(lengths), AINTS(displacements), types, newtype);
}

int PMPI_Type_create_struct_c(MPI_Count count, const MPI_Count lengths[],
                              const MPI_Count displacements[], const MPI_Datatype types[],
                              MPI_Datatype *newtype) {
    return structure(COUNTS(&count), COUNTS(lengths), COUNTS(displacements), types, newtype);
}

int PMPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                             MPI_Datatype *newtype) {
    return resized(oldtype, AINTS(&lb), AINTS(&extent), newtype);
}

int PMPI_Type_create_resized_c(MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent,
                               MPI_Datatype *newtype) {
    return resized(oldtype, COUNTS(&lb), COUNTS(&extent), newtype);
}
