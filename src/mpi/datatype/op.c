/* Reduction operations: their handles, the types that they take, and calls to users' functions. */
#include "mpi/datatype/op.h"

#include "data/copy.h"

#include <limits.h>

enum {
    ORDERED = FAMILY_INTEGER | FAMILY_REAL,
    ARITHMETIC = ORDERED | FAMILY_COMPLEX,
    BITWISE = FAMILY_INTEGER | FAMILY_BYTE,
    LOGICAL = FAMILY_INTEGER | FAMILY_LOGICAL,
    ANY_FAMILY = -1,
};

static void predefine(void) {
    static const struct {
        MPI_Op handle;
        const char *name;
        int families;
    } named[HW_OP_COUNT] = {
        [HW_OP_SUM] = {MPI_SUM, "MPI_SUM", ARITHMETIC},
        [HW_OP_PRODUCT] = {MPI_PROD, "MPI_PROD", ARITHMETIC},
        [HW_OP_MIN] = {MPI_MIN, "MPI_MIN", ORDERED},
        [HW_OP_MAX] = {MPI_MAX, "MPI_MAX", ORDERED},
        [HW_OP_BIT_AND] = {MPI_BAND, "MPI_BAND", BITWISE},
        [HW_OP_BIT_OR] = {MPI_BOR, "MPI_BOR", BITWISE},
        [HW_OP_BIT_XOR] = {MPI_BXOR, "MPI_BXOR", BITWISE},
        [HW_OP_LOGICAL_AND] = {MPI_LAND, "MPI_LAND", LOGICAL},
        [HW_OP_LOGICAL_OR] = {MPI_LOR, "MPI_LOR", LOGICAL},
        [HW_OP_LOGICAL_XOR] = {MPI_LXOR, "MPI_LXOR", LOGICAL},
        [HW_OP_MIN_LOCATION] = {MPI_MINLOC, "MPI_MINLOC", FAMILY_PAIR},
        [HW_OP_MAX_LOCATION] = {MPI_MAXLOC, "MPI_MAXLOC", FAMILY_PAIR},
        [HW_OP_REPLACE] = {MPI_REPLACE, "MPI_REPLACE", ANY_FAMILY},
        [HW_OP_NONE] = {MPI_NO_OP, "MPI_NO_OP", ANY_FAMILY},
    };
    static struct op ops[HW_OP_COUNT];
    for (enum hw_op code = 0; code < HW_OP_COUNT; code++) {
        ops[code] = (struct op){.commutative = code < HW_OP_REPLACE,
                                .code = code,
                                .families = (unsigned)named[code].families};
        for (enum hw_type type = 0; type < HW_TYPE_COUNT; type++)
            ops[code].kernels[type] = hw_reduce_find(code, type);
        object_predefine(&ops[code].object, KIND_OP, ID_OF(named[code].handle), named[code].name);
    }
}

MODULE(.load = predefine)

static int create(MPI_User_function *function, MPI_User_function_c *large_function, int commute,
                  MPI_Op *handle) {
    REQUIRE(NULL, function || large_function, MPI_ERR_ARG, "user_fn is NULL");
    REQUIRE(NULL, handle, MPI_ERR_ARG, "op is NULL");
    struct op *op = hw_allocate(sizeof *op);
    *op =
        (struct op){.commutative = commute, .function = function, .large_function = large_function};
    object_create(&op->object, KIND_OP);
    *handle = HANDLE_OF(MPI_Op, op->object.id);
    return MPI_SUCCESS;
}

int PMPI_Op_create(MPI_User_function *function, int commute, MPI_Op *op) {
    return create(function, NULL, commute, op);
}

int PMPI_Op_create_c(MPI_User_function_c *function, int commute, MPI_Op *op) {
    return create(NULL, function, commute, op);
}

static void op_release(struct op *op) {
    if (object_drop(&op->object))
        free(op);
}

int PMPI_Op_free(MPI_Op *handle) {
    REQUIRE(NULL, handle, MPI_ERR_ARG, "op is NULL");
    struct op *op = NEED(NULL, KIND_OP, *handle);
    REQUIRE(NULL, !op->object.predefined, MPI_ERR_OP, "%s is predefined, and cannot be freed",
            op->object.name);
    TRY(object_retire(&op->object));
    op_release(op);
    *handle = MPI_OP_NULL;
    return MPI_SUCCESS;
}

int PMPI_Op_commutative(MPI_Op handle, int *commute) {
    const struct op *op = NEED(NULL, KIND_OP, handle);
    REQUIRE_POINTER(NULL, commute);
    *commute = op->commutative;
    return MPI_SUCCESS;
}

/* inout = in op inout, on items as the user's type lays them out. */
static void call_user(const struct op *op, const struct datatype *type, const void *in, void *inout,
                      size_t count) {
    for (size_t done = 0; done < count;) {
        size_t items = op->function ? hw_min(count - done, INT_MAX) : count;
        size_t offset = done * (size_t)type->extent;
        void *from = (void *)((uintptr_t)in + offset), *to = (void *)((uintptr_t)inout + offset);
        MPI_Datatype handle = datatype_handle(type);
        if (op->function)
            op->function(from, to, &(int){(int)items}, &handle);
        else
            op->large_function(from, to, &(MPI_Count){(MPI_Count)items}, &handle);
        done += items;
    }
}

/* The bytes that a user's function may touch in `count` items: it may assign whole structures. */
static struct hw_span span_of(const struct datatype *type, size_t count) {
    struct hw_span span = {type->layout->low, type->layout->high};
    MPI_Aint ub = type->lb + type->extent;
    span.low = type->lb < span.low ? type->lb : span.low;
    span.high = ub > span.high ? ub : span.high;
    ptrdiff_t reach = (ptrdiff_t)(count - 1) * type->extent;
    *(reach < 0 ? &span.low : &span.high) += reach;
    span.low &= -(ptrdiff_t)HW_CACHE_LINE; /* so that an item's address is aligned */
    return span;
}

enum { STAGE_BYTES = 8 * HW_KIB };

/* Lays the operands out as the user's function expects them, a cacheful at a time. */
HW_NOINLINE static void reduce_staged(const struct op *op, const struct datatype *type, char *out,
                                      const char *left, const char *right, size_t count) {
    _Alignas(HW_CACHE_LINE) char small[2 * (STAGE_BYTES + 2 * HW_CACHE_LINE)];
    size_t distance = (size_t)labs(type->extent);
    size_t step = distance ? hw_min(count, hw_max(STAGE_BYTES / distance, 1)) : 1;
    struct hw_span span = span_of(type, step);
    size_t room = hw_round_up((size_t)(span.high - span.low), HW_CACHE_LINE);
    char *stage = 2 * room <= sizeof small ? small : hw_allocate(2 * room);
    void *in = (void *)((uintptr_t)stage - (size_t)span.low);
    void *inout = (void *)((uintptr_t)in + room);
    for (size_t done = 0; done < count; done += step) {
        size_t items = hw_min(step, count - done), offset = done * type->size;
        struct hw_buffer first = hw_items(in, items, type->layout);
        struct hw_buffer second = hw_items(inout, items, type->layout);
        hw_unpack(&first, 0, left + offset, first.size);
        hw_unpack(&second, 0, right + offset, second.size);
        call_user(op, type, in, inout, items);
        hw_pack(out + offset, &second, 0, second.size);
    }
    if (stage != small)
        free(stage);
}

static void reduce_by_user(const struct hw_reduction *reduction, void *out, const void *left,
                           const void *right, size_t count) {
    const struct op *op = reduction->context[0];
    const struct datatype *type = reduction->context[1];
    if (count == 0)
        return;
    /* The program may hold its data as wider things than the type's elements say. */
    size_t alignment = hw_min(type->size & -type->size, _Alignof(max_align_t));
    if (!type->plain || out == left || ((uintptr_t)out | (uintptr_t)left) & (alignment - 1)) {
        reduce_staged(op, type, out, left, right, count);
        return;
    }
    if (out != right)
        hw_copy(out, right, count * type->size);
    call_user(op, type, left, out, count);
}

/* A derived type is taken as its elements, provided that they are all of one type. */
HW_INLINE int find_kernel(const void *on, const struct op *op, const struct datatype *type,
                          enum hw_type *element, hw_reduce_kernel **kernel) {
    const struct datatype *basic = type->basic;
    REQUIRE(on, basic || type->size == 0, MPI_ERR_OP,
            "%s is not defined on a datatype that mixes predefined types", op->object.name);
    *element = basic ? basic->element : HW_UINT8;
    *kernel = hw_reduce_find(basic ? op->code : HW_OP_NONE, *element);
    REQUIRE(on, !basic || (*kernel && op->families & basic->family), MPI_ERR_OP,
            "%s is not defined on %s", op->object.name, basic->object.name);
    return MPI_SUCCESS;
}

int op_reduction_slowly(const void *on, MPI_Op handle, struct datatype *type,
                        struct hw_reduction *reduction) {
    struct op *op = NEED(on, KIND_OP, handle);
    if (!op->object.predefined) {
        *reduction = (struct hw_reduction){.user = reduce_by_user,
                                           .context = {op, type},
                                           .item_size = hw_max(type->size, 1),
                                           .commutative = op->commutative};
        return MPI_SUCCESS;
    }
    REQUIRE(on, op->code < HW_OP_REPLACE, MPI_ERR_OP, "%s is only for one-sided accumulates",
            op->object.name);
    enum hw_type element = HW_UINT8;
    hw_reduce_kernel *kernel;
    TRY(find_kernel(on, op, type, &element, &kernel));
    *reduction = (struct hw_reduction){
        .kernel = kernel, .item_size = hw_type_size(element), .commutative = true};
    return MPI_SUCCESS;
}

int op_accumulation(const void *on, MPI_Op handle, const struct datatype *type, MPI_Count count,
                    enum hw_op *code, enum hw_type *element) {
    const struct op *op = NEED(on, KIND_OP, handle);
    REQUIRE(on, op->object.predefined, MPI_ERR_OP, "an accumulate takes no user-defined operation");
    if (count == 0 || type->size == 0) { /* any operation is defined on nothing */
        *code = HW_OP_NONE;
        *element = HW_UINT8;
        return MPI_SUCCESS;
    }
    hw_reduce_kernel *kernel;
    *code = op->code;
    return find_kernel(on, op, type, element, &kernel);
}

void reduction_hold(const struct hw_reduction *reduction) {
    if (reduction->user != reduce_by_user)
        return;
    object_hold(reduction->context[0]);
    datatype_hold(reduction->context[1]);
}

void reduction_release(const struct hw_reduction *reduction) {
    if (reduction->user != reduce_by_user)
        return;
    op_release(reduction->context[0]);
    datatype_release(reduction->context[1]);
}

static HW_NOINLINE int reduce_any(const void *inbuf, void *inoutbuf, MPI_Count count,
                                  MPI_Datatype datatype, MPI_Op op) {
    struct datatype *type;
    TRY(datatype_check_buffer(NULL, inbuf, count, datatype, &type));
    TRY(datatype_check_buffer(NULL, inoutbuf, count, datatype, &type));
    struct hw_buffer in = datatype_items(type, inbuf, 0, (size_t)count);
    struct hw_buffer inout = datatype_items(type, inoutbuf, 0, (size_t)count);
    struct hw_reduction reduction;
    TRY(op_reduction(NULL, op, type, &reduction));
    REQUIRE(NULL, inbuf != inoutbuf || in.size == 0, MPI_ERR_BUFFER,
            "inbuf and inoutbuf are the same buffer");
    if (!reduction.user)
        hw_accumulate(&reduction, &inout, 0, &in);
    else
        call_user(reduction.context[0], type, inbuf, inoutbuf, (size_t)count);
    return MPI_SUCCESS;
}

/* A predefined operation on a predefined type needs only its kernel. */
HW_INLINE int reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Op op) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, datatype);
    hw_reduce_kernel *kernel = type && type->basic == type ? op_kernel(op, type) : NULL;
    if (HW_UNLIKELY(!kernel || (uint64_t)count > UINT32_MAX || !is_address(inbuf) ||
                    !is_address(inoutbuf) || inbuf == inoutbuf))
        return reduce_any(inbuf, inoutbuf, count, datatype, op);
    if (HW_LIKELY(type->plain))
        kernel(inoutbuf, inoutbuf, inbuf, (size_t)count);
    else if (!hw_reduce_padded(kernel, inoutbuf, inbuf, (size_t)count))
        return reduce_any(inbuf, inoutbuf, count, datatype, op);
    return MPI_SUCCESS;
}

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                      MPI_Op op) {
    return reduce_local(inbuf, inoutbuf, count, datatype, op);
}

int PMPI_Reduce_local_c(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Op op) {
    return reduce_local(inbuf, inoutbuf, count, datatype, op);
}
