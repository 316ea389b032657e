/* Reduction operations: which types they take, pairs with gaps, and users' functions.
 * Ranks: 3 */
#include "support/check.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { COUNT = 1500, GAP = 77 };

static int class_of(int code) {
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static void test_families(void) {
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_LXOR, MPI_BOR, MPI_MINLOC, MPI_REPLACE};
    const struct {
        MPI_Datatype type;
        bool allowed[6];
    } cases[] = {
        {MPI_UNSIGNED, {1, 1, 1, 1}},
        {MPI_INTEGER16, {1, 1, 1, 1}},
        {MPI_REAL16, {1, 1}},
        {MPI_COMPLEX, {1}},
        {MPI_C_BOOL, {0, 0, 1}},
        {MPI_BYTE, {0, 0, 0, 1}},
        {MPI_PACKED, {0}},
        {MPI_SHORT_INT, {0, 0, 0, 0, 1}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (size_t k = 0; k < sizeof ops / sizeof *ops; k++) {
            char in[16] = {0}, inout[16] = {0};
            CHECK_EQUAL(class_of(MPI_Reduce_local(in, inout, 1, cases[i].type, ops[k])),
                        cases[i].allowed[k] ? MPI_SUCCESS : MPI_ERR_OP);
        }
    }
    int a = 1, b = 2;
    CHECK_EQUAL(class_of(MPI_Reduce_local(&a, &b, 1, MPI_INT, MPI_REPLACE)), MPI_ERR_OP);
    CHECK_EQUAL(class_of(MPI_Reduce_local(&a, &b, -1, MPI_INT, MPI_SUM)), MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(MPI_Reduce_local(&b, &b, 1, MPI_INT, MPI_SUM)), MPI_ERR_BUFFER);
    CHECK_EQUAL(class_of(MPI_Reduce_local(NULL, &b, 1, MPI_INT, MPI_SUM)), MPI_ERR_BUFFER);
    CHECK_EQUAL(class_of(MPI_Reduce_local(&a, &b, 0, MPI_INT, MPI_SUM)), MPI_SUCCESS);
    CHECK_EQUAL(b, 2);
    CHECK_EQUAL(class_of(MPI_Op_free(&(MPI_Op){MPI_SUM})), MPI_ERR_OP);
}

static void test_pairs(void) {
    static struct {
        double value;
        int index, gap;
    } in[COUNT], inout[COUNT];
    for (int i = 0; i < COUNT; i++) {
        in[i].value = i % 3, in[i].index = i;
        inout[i].value = 1, inout[i].index = COUNT / 2, inout[i].gap = GAP;
    }
    MPI_Reduce_local(in, inout, COUNT, MPI_DOUBLE_INT, MPI_MAXLOC);
    for (int i = 0; i < COUNT; i++) {
        bool wins = i % 3 == 2 || (i % 3 == 1 && i < COUNT / 2);
        CHECK_EQUAL(inout[i].index, wins ? i : COUNT / 2);
        CHECK(inout[i].value == (i % 3 == 2 ? 2 : 1) && inout[i].gap == GAP);
    }
}

/* The map x -> scale * x + shift. Composing such maps is associative, but not commutative. */
struct affine {
    int before;
    long scale;
    int between;
    int shift;
};

static void compose(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    CHECK_EQUAL(size, sizeof(long) + sizeof(int));
    const struct affine *first = in;
    struct affine *second = inout;
    for (int i = 0; i < *count; i++) {
        second[i].shift += (int)second[i].scale * first[i].shift;
        second[i].scale *= first[i].scale;
    }
}

static void test_gaps(int rank, int ranks) {
    MPI_Datatype fields, type;
    MPI_Aint offsets[] = {offsetof(struct affine, shift), offsetof(struct affine, scale)};
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){MPI_INT, MPI_LONG}, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct affine), &type);
    MPI_Type_commit(&type);
    MPI_Op op;
    int commutes;
    MPI_Op_create(compose, false, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);

    static struct affine mine[COUNT], all[COUNT];
    for (int i = 0; i < COUNT; i++) {
        mine[i] = (struct affine){.scale = rank + 2, .shift = i + rank};
        all[i] = (struct affine){.before = GAP, .between = GAP};
    }
    CHECK_EQUAL(class_of(MPI_Reduce_local(mine, all, 1, type, MPI_SUM)), MPI_ERR_OP);
    MPI_Request request;
    MPI_Iallreduce(mine, all, COUNT, type, op, MPI_COMM_WORLD, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&fields);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) {
        int shift = 0;
        for (int from = 0; from < ranks; from++)
            shift = (from + 2) * shift + i + from;
        CHECK(all[i].shift == shift && all[i].before == GAP && all[i].between == GAP);
    }
}

static void keep_first(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    CHECK(*type == MPI_INT);
    for (MPI_Count i = 0; i < *count; i++)
        ((int *)inout)[i] = ((int *)in)[i];
}

static void test_large_count_function(int rank) {
    MPI_Op op;
    MPI_Op_create_c(keep_first, false, &op);
    int values[] = {rank + 5, rank + 9};
    MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INT, op, MPI_COMM_WORLD);
    CHECK(values[0] == 5 && values[1] == 9);
    MPI_Reduce_local(&values[0], &values[1], 1, MPI_INT, op);
    CHECK_EQUAL(values[1], 5);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_families();
    test_pairs();
    test_gaps(rank, ranks);
    test_large_count_function(rank);
    return MPI_Finalize();
}
