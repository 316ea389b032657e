/* Predefined datatypes, decoding, lifetimes, external32's odd sizes, and bad arguments.
 * Ranks: 1 */
#include "support/check.h"

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static bool fails(int code, int wanted_class, const char *wanted_text) {
    char text[MPI_MAX_ERROR_STRING];
    int error_class, length;
    MPI_Error_class(code, &error_class);
    MPI_Error_string(code, text, &length);
    return error_class == wanted_class && strstr(text, wanted_text);
}

static void check_measures(MPI_Datatype type, MPI_Count size, MPI_Count lb, MPI_Count extent) {
    MPI_Count got[3];
    MPI_Type_size_x(type, &got[0]);
    MPI_Type_get_extent_x(type, &got[1], &got[2]);
    CHECK_EQUAL(got[0], size);
    CHECK_EQUAL(got[1], lb);
    CHECK_EQUAL(got[2], extent);
}

static void test_predefined(void) {
    check_measures(MPI_SHORT_INT, 6, 0, 8);
    check_measures(MPI_DOUBLE_INT, 12, 0, 16);
    check_measures(MPI_LONG_DOUBLE_INT, 20, 0, 32);
    check_measures(MPI_WCHAR, sizeof(wchar_t), 0, sizeof(wchar_t));
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(MPI_2DOUBLE_PRECISION, name, &(int){0});
    CHECK(strcmp(name, "MPI_2DOUBLE_PRECISION") == 0);

    MPI_Datatype type, again;
    MPI_Type_get_value_index(MPI_FLOAT, MPI_INT, &type);
    CHECK(type == MPI_FLOAT_INT);
    MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &type);
    CHECK(type == MPI_DATATYPE_NULL);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
    CHECK(fails(MPI_Type_match_size(MPI_TYPECLASS_REAL, 7, &type), MPI_ERR_ARG, "7 bytes"));

    int numbers[2];
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    MPI_Type_get_contents(type, 2, 0, 0, numbers, NULL, NULL);
    CHECK(type == again && numbers[0] == 7 && numbers[1] == MPI_UNDEFINED);
    check_measures(type, 8, 0, 8);
    CHECK(fails(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined"));
    CHECK(fails(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG, "range of 39"));
}

static void test_contents(void) {
    MPI_Datatype inner, outer, types[2];
    MPI_Type_create_subarray_c(1, (MPI_Count[]){9}, (MPI_Count[]){3}, (MPI_Count[]){2}, MPI_ORDER_C,
                               MPI_INT, &inner);
    MPI_Type_create_struct(2, (int[]){0, 5}, (MPI_Aint[]){-8, 16},
                           (MPI_Datatype[]){MPI_FLOAT, inner}, &outer);
    MPI_Type_free(&inner);

    int lengths[3], combiner, integers[3];
    MPI_Aint addresses[2];
    MPI_Type_get_envelope(outer, &lengths[0], &lengths[1], &lengths[2], &combiner);
    CHECK(combiner == MPI_COMBINER_STRUCT && lengths[0] == 3 && lengths[1] == 2 && lengths[2] == 2);
    CHECK(fails(MPI_Type_get_contents(outer, 2, 2, 2, integers, addresses, types), MPI_ERR_ARG,
                "3 integers"));
    MPI_Type_get_contents(outer, 3, 2, 2, integers, addresses, types);
    CHECK(integers[0] == 2 && integers[2] == 5 && addresses[0] == -8 && types[0] == MPI_FLOAT);
    MPI_Type_free(&outer);

    MPI_Count counts[3];
    CHECK(fails(MPI_Type_get_envelope(types[1], &lengths[0], &lengths[1], &lengths[2], &combiner),
                MPI_ERR_TYPE, "large counts"));
    MPI_Type_get_contents_c(types[1], 2, 0, 3, 1, integers, NULL, counts, types);
    CHECK(integers[0] == 1 && integers[1] == MPI_ORDER_C && types[0] == MPI_INT);
    CHECK(counts[0] == 9 && counts[1] == 3 && counts[2] == 2);
    CHECK_EQUAL(MPI_Type_free(&types[1]), MPI_SUCCESS);
}

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *state) {
    (void)type, (void)keyval, (void)state;
    ++*(int *)value;
    return MPI_SUCCESS;
}

static void test_lifetime(void) {
    int key, deletions = 0, sent[] = {1, 2}, received[3] = {0};
    MPI_Datatype type, copy, user;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    CHECK(fails(MPI_Send(sent, 1, type, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE, "not committed"));
    MPI_Type_commit(&type);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, NULL);
    MPI_Type_set_attr(type, key, &deletions);
    MPI_Type_dup(type, &copy);
    MPI_Type_free(&type);
    CHECK_EQUAL(deletions, 1);

    MPI_Request request;
    MPI_Irecv(received, 1, copy, 0, 0, MPI_COMM_SELF, &request);
    MPI_Type_contiguous(2, copy, &user);
    type = copy;
    MPI_Type_free(&copy);
    CHECK(fails(MPI_Type_free(&type), MPI_ERR_TYPE, "freed"));
    MPI_Type_free(&user);
    MPI_Send(sent, 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(deletions == 2 && received[0] == 1 && received[1] == 0 && received[2] == 2);
    MPI_Type_free_keyval(&key);
}

static void test_large(void) {
    const MPI_Count many = (MPI_Count)1 << 40;
    MPI_Datatype type, larger;
    int size;
    MPI_Type_vector_c(many, 2, -3, MPI_DOUBLE, &type);
    check_measures(type, many * 16, (many - 1) * -24, many * 24 - 8);
    MPI_Type_size(type, &size);
    CHECK_EQUAL(size, MPI_UNDEFINED);
    CHECK(fails(MPI_Type_contiguous(INT_MAX, type, &larger), MPI_ERR_ARG, "address space"));
    MPI_Type_commit(&type);
    CHECK(fails(MPI_Send(&size, INT_MAX, type, 0, 0, MPI_COMM_SELF), MPI_ERR_COUNT, "2147483647"));
    MPI_Type_free(&type);
}

/* A type's bytes stay within 2^62 of its origin, however it is made. */
static void test_farthest(void) {
    const MPI_Aint limit = (MPI_Aint)1 << 62;
    const MPI_Aint places[] = {limit - 5, limit - 4, INTPTR_MAX, 1 - limit, -limit, INTPTR_MIN};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        MPI_Aint list[] = {0, 8, places[i]};
        int lengths[] = {1, 1, 1};
        MPI_Datatype types[3], fields[] = {MPI_INT, MPI_INT, MPI_INT};
        int codes[] = {MPI_Type_create_hvector(2, 1, places[i], MPI_INT, &types[0]),
                       MPI_Type_create_hindexed(3, lengths, list, MPI_INT, &types[1]),
                       MPI_Type_create_struct(3, lengths, list, fields, &types[2])};
        for (size_t k = 0; k < 3; k++) {
            if (i % 3) {
                CHECK(fails(codes[k], MPI_ERR_ARG, "address space"));
                continue;
            }
            MPI_Aint low, span;
            CHECK_EQUAL(codes[k], MPI_SUCCESS);
            MPI_Type_get_true_extent(types[k], &low, &span);
            CHECK_EQUAL(places[i] < 0 ? low : low + span - 4, places[i]);
            MPI_Type_free(&types[k]);
        }
    }
}

static void test_external32(void) {
    struct mixed {
        long number;
        wchar_t letter;
        long double real;
    } in = {-2, 0xbeef, -1.5L}, out = {0};
    const unsigned char wanted[22] = {0xff, 0xff, 0xff, 0xfe, 0xbe, 0xef, 0xbf, 0xff, 0x80};
    MPI_Aint addresses[3], size, position = 0;
    MPI_Get_address(&in.number, &addresses[0]);
    addresses[1] = MPI_Aint_add(addresses[0], offsetof(struct mixed, letter));
    MPI_Get_address(&in.real, &addresses[2]);
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, addresses,
                           (MPI_Datatype[]){MPI_LONG, MPI_WCHAR, MPI_LONG_DOUBLE}, &type);
    MPI_Type_commit(&type);
    unsigned char packed[sizeof wanted];
    MPI_Pack_external_size("external32", 1, type, &size);
    CHECK_EQUAL(size, sizeof wanted);
    MPI_Pack_external("external32", MPI_BOTTOM, 1, type, packed, size, &position);
    CHECK(position == size && memcmp(packed, wanted, sizeof wanted) == 0);
    void *moved = (void *)MPI_Aint_diff((MPI_Aint)&out, addresses[0]);
    MPI_Unpack_external("external32", packed, size, &(MPI_Aint){0}, moved, 1, type);
    CHECK(out.number == in.number && out.letter == in.letter && out.real == in.real);
    CHECK(fails(MPI_Pack_external_size("native", 1, type, &size), MPI_ERR_UNSUPPORTED_DATAREP,
                "\"native\""));
    MPI_Type_free(&type);
}

static void test_markers(void) {
#ifndef MPI_ABI_VERSION
    MPI_Datatype marked, three;
    MPI_Aint ub;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-3, 0, 6},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    MPI_Type_contiguous(3, marked, &three);
    check_measures(three, 12, -3, 27);
    MPI_Type_ub(three, &ub);
    CHECK_EQUAL(ub, 24);
    MPI_Type_free(&marked);
    MPI_Type_free(&three);
#endif
}

static void test_bad_arguments(void) {
    MPI_Datatype type = MPI_INT;
    int data[2] = {0}, position = 4;
    CHECK(fails(MPI_Type_free(&type), MPI_ERR_TYPE, "MPI_INT is predefined"));
    CHECK(fails(MPI_Type_contiguous(-4, MPI_INT, &type), MPI_ERR_COUNT, "-4"));
    CHECK(fails(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE, "NULL"));
    CHECK(fails(MPI_Type_indexed(2, (int[]){1, -7}, data, MPI_INT, &type), MPI_ERR_ARG,
                "block 1 is -7"));
    CHECK(fails(MPI_Type_create_subarray(1, (int[]){4}, (int[]){3}, (int[]){2}, MPI_ORDER_C,
                                         MPI_INT, &type),
                MPI_ERR_ARG, "3 elements from 2"));
    CHECK(fails(MPI_Type_create_darray(4, 0, 1, (int[]){8}, (int[]){MPI_DISTRIBUTE_CYCLIC},
                                       (int[]){1}, (int[]){3}, MPI_ORDER_C, MPI_INT, &type),
                MPI_ERR_ARG, "3 processes"));
    CHECK(fails(MPI_Pack(NULL, 2, MPI_INT, data, 8, &position, MPI_COMM_SELF), MPI_ERR_BUFFER,
                "NULL"));
    CHECK(fails(MPI_Pack((int[]){1, 2}, 2, MPI_INT, data, 8, &position, MPI_COMM_SELF),
                MPI_ERR_TRUNCATE, "8 bytes from position 4"));
    CHECK(position == 4 && data[1] == 0);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    test_predefined();
    test_contents();
    test_lifetime();
    test_large();
    test_farthest();
    test_external32();
    test_markers();
    test_bad_arguments();
    return MPI_Finalize();
}
