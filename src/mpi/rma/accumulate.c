/* The accumulate family. */
#include "mpi/datatype/op.h"
#include "mpi/rma/access.h"

/* The arguments that name a buffer of this process. */
struct local {
    const void *base;
    MPI_Count count;
    MPI_Datatype datatype;
};

static int check_local(struct window *window, const struct local *local, const char *role,
                       const struct datatype *target_type, struct hw_buffer *buffer) {
    struct datatype *type;
    TRY(datatype_buffer(window, local->base, local->count, local->datatype, buffer, &type));
    const struct datatype *basic = type->basic;
    const struct datatype *wanted = target_type->basic;
    REQUIRE(window, !buffer->size || !wanted || (basic && basic->element == wanted->element),
            MPI_ERR_TYPE, "the %s's datatype is made of %s, but the target's of %s", role,
            basic ? basic->object.name : "several types", wanted->object.name);
    return MPI_SUCCESS;
}

static int start(struct window *window, const struct remote *remote, const struct datatype *type,
                 const struct hw_accumulation *accumulation, MPI_Request *request) {
    struct access access;
    TRY(access_begin(&access, window, remote, type, hw_accumulation_size(accumulation), request));
    if (access.target)
        hw_accumulate_at(access.target, access.offset, access.layout, accumulation,
                         access.counting);
    access_end(&access, window);
    return MPI_SUCCESS;
}

/* Fetches if `result` is set. */
static int accumulate(const struct local *origin, const struct local *result,
                      const struct remote *remote, MPI_Op op, MPI_Win win, MPI_Request *request) {
    struct window *window = NEED_WINDOW(win);
    struct datatype *type;
    struct hw_accumulation accumulation = {0};
    TRY(datatype_check(window, remote->count, remote->datatype, &type));
    TRY(op_accumulation(window, op, type, remote->count, &accumulation.op, &accumulation.type));
    REQUIRE(window, result || op != MPI_NO_OP, MPI_ERR_OP,
            "MPI_NO_OP is only for calls that fetch");
    if (op != MPI_NO_OP)
        TRY(check_local(window, origin, "origin", type, &accumulation.operand));
    size_t there = (size_t)remote->count * type->size;
    bool has_target = remote->rank != MPI_PROC_NULL;
    REQUIRE(window, accumulation.operand.size <= there || !has_target, MPI_ERR_TRUNCATE,
            "the origin's buffer has %zu bytes, and the target's has %zu",
            accumulation.operand.size, there);
    if (result) {
        TRY(check_local(window, result, "result", type, &accumulation.fetched));
        REQUIRE(window, there <= accumulation.fetched.size || !has_target, MPI_ERR_TRUNCATE,
                "the result's buffer has %zu bytes, and the target's has %zu",
                accumulation.fetched.size, there);
        accumulation.fetched.size = there;
    }
    return start(window, remote, type, &accumulation, request);
}

/* An integer of 4 or 8 bytes in a window. */
struct word {
    struct hw_target *target;
    size_t offset, size;
    bool is_direct;
};

/* False in any doubt. */
HW_INLINE bool find_word(struct word *word, const void *origin, MPI_Datatype datatype, int rank,
                         MPI_Aint displacement, MPI_Win win) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, datatype);
    if (!datatype_is_plain_buffer(type, origin, 1) || HW_UNLIKELY(type->basic != type) ||
        HW_UNLIKELY(type->family != FAMILY_INTEGER) ||
        HW_UNLIKELY(type->size != sizeof(uint64_t) && type->size != sizeof(uint32_t)))
        return false;
    word->size = type->size;
    word->target = access_quickly(FIND_EARLY(KIND_WIN, win), rank, displacement, &word->offset);
    if (HW_UNLIKELY(!word->target))
        return false;
    word->is_direct = hw_target_is_direct(word->target, word->offset, word->size);
    return word->is_direct || hw_target_holds(word->target, word->offset, word->size);
}

static HW_NOINLINE int add_indirectly(struct hw_target *target, size_t offset, size_t size,
                                      uint64_t addend, void *result, MPI_Win win) {
    hw_add_at(target, offset, size, addend, result, window_access(FIND_EARLY(KIND_WIN, win)));
    return MPI_SUCCESS;
}

/* Fetches if `result` is set. */
HW_INLINE int add_to_word(struct word word, const void *origin, void *result, MPI_Win win) {
    uint64_t addend = hw_bits_load(origin, word.size);
    if (HW_UNLIKELY(!word.is_direct))
        return add_indirectly(word.target, word.offset, word.size, addend, result, win);
    uint64_t old =
        hw_add_locked(word.target->lock, word.target->base + word.offset, word.size, addend);
    if (result)
        hw_bits_store(result, word.size, old);
    return MPI_SUCCESS;
}

/* Takes the commonest calls, with one predefined type throughout. Returns false if it has done
 * nothing. */
HW_INLINE bool accumulate_quickly(const void *origin, void *result, MPI_Count count,
                                  MPI_Datatype datatype, int rank, MPI_Aint displacement,
                                  MPI_Op handle, MPI_Win win) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, datatype);
    bool only_fetches = handle == MPI_NO_OP;
    if (!datatype_is_plain_buffer(type, only_fetches ? result : origin, count) ||
        type->basic != type || !count)
        return false;
    struct window *window = FIND_EARLY(KIND_WIN, win);
    size_t size = (size_t)count * type->size;
    size_t offset;
    struct hw_target *target = access_quickly(window, rank, displacement, &offset);
    if (!target)
        return false;
    bool is_direct = hw_target_is_direct(target, offset, size);
    if (!is_direct && !hw_target_holds(target, offset, size))
        return false;
    const struct op *op = FIND_EARLY(KIND_OP, handle);
    if (!op || !(op->families & type->family))
        return false;
    hw_reduce_kernel *kernel = op->kernels[type->element];
    if (kernel && is_direct && !result)
        hw_reduce_locked(target->lock, kernel, target->base + offset, origin, (size_t)count);
    else if (kernel)
        hw_accumulate_at(
            target, offset, NULL,
            &(struct hw_accumulation){.op = op->code,
                                      .type = type->element,
                                      .operand = hw_bytes(origin, only_fetches ? 0 : size),
                                      .fetched = hw_bytes(result, result ? size : 0)},
            window_access(window));
    return kernel;
}

int PMPI_Accumulate_c(const void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                      MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
                      MPI_Op op, MPI_Win win) {
    struct word word;
    bool is_uniform = count == target_count && datatype == target_datatype;
    if (is_uniform && count == 1 && op == MPI_SUM &&
        find_word(&word, origin, datatype, rank, displacement, win))
        return add_to_word(word, origin, NULL, win);
    if (is_uniform &&
        accumulate_quickly(origin, NULL, count, datatype, rank, displacement, op, win))
        return MPI_SUCCESS;
    return accumulate(&(struct local){origin, count, datatype}, NULL,
                      &(struct remote){rank, displacement, target_count, target_datatype}, op, win,
                      NULL);
}

int PMPI_Raccumulate_c(const void *origin, MPI_Count count, MPI_Datatype datatype, int rank,
                       MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_datatype,
                       MPI_Op op, MPI_Win win, MPI_Request *request) {
    REQUIRE_POINTER(FIND(KIND_WIN, win), request);
    return accumulate(&(struct local){origin, count, datatype}, NULL,
                      &(struct remote){rank, displacement, target_count, target_datatype}, op, win,
                      request);
}

int PMPI_Get_accumulate_c(const void *origin, MPI_Count count, MPI_Datatype datatype, void *result,
                          MPI_Count result_count, MPI_Datatype result_datatype, int rank,
                          MPI_Aint displacement, MPI_Count target_count,
                          MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
    bool is_uniform = result_count == target_count && result_datatype == target_datatype &&
                      (op == MPI_NO_OP || (count == target_count && datatype == target_datatype));
    if (is_uniform && is_address(result) &&
        accumulate_quickly(origin, result, target_count, target_datatype, rank, displacement, op,
                           win))
        return MPI_SUCCESS;
    return accumulate(&(struct local){origin, count, datatype},
                      &(struct local){result, result_count, result_datatype},
                      &(struct remote){rank, displacement, target_count, target_datatype}, op, win,
                      NULL);
}

int PMPI_Rget_accumulate_c(const void *origin, MPI_Count count, MPI_Datatype datatype, void *result,
                           MPI_Count result_count, MPI_Datatype result_datatype, int rank,
                           MPI_Aint displacement, MPI_Count target_count,
                           MPI_Datatype target_datatype, MPI_Op op, MPI_Win win,
                           MPI_Request *request) {
    REQUIRE_POINTER(FIND(KIND_WIN, win), request);
    return accumulate(&(struct local){origin, count, datatype},
                      &(struct local){result, result_count, result_datatype},
                      &(struct remote){rank, displacement, target_count, target_datatype}, op, win,
                      request);
}

#define DERIVED_TYPE "datatype %#x is derived, but this call takes only predefined ones"

static HW_NOINLINE int fetch_and_op(const void *origin, void *result, MPI_Datatype datatype,
                                    int rank, MPI_Aint displacement, MPI_Op op, MPI_Win win) {
    if (is_address(result) &&
        accumulate_quickly(origin, result, 1, datatype, rank, displacement, op, win))
        return MPI_SUCCESS;
    const struct datatype *type = FIND(KIND_DATATYPE, datatype);
    REQUIRE(FIND(KIND_WIN, win), !type || type->basic == type, MPI_ERR_TYPE, DERIVED_TYPE,
            ID_OF(datatype));
    return accumulate(&(struct local){origin, 1, datatype}, &(struct local){result, 1, datatype},
                      &(struct remote){rank, displacement, 1, datatype}, op, win, NULL);
}

int PMPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype datatype, int rank,
                      MPI_Aint displacement, MPI_Op op, MPI_Win win) {
    struct word word;
    if (HW_UNLIKELY(op != MPI_SUM) || HW_UNLIKELY(!is_address(result)) ||
        !find_word(&word, origin, datatype, rank, displacement, win))
        return fetch_and_op(origin, result, datatype, rank, displacement, op, win);
    return add_to_word(word, origin, result, win);
}

static HW_NOINLINE int compare_and_swap(const void *origin, const void *compare, void *result,
                                        MPI_Datatype datatype, int rank, MPI_Aint displacement,
                                        MPI_Win win) {
    struct window *window = NEED_WINDOW(win);
    const struct datatype *type = NEED_DATATYPE(window, datatype);
    REQUIRE(window, type->basic == type, MPI_ERR_TYPE, DERIVED_TYPE, ID_OF(datatype));
    REQUIRE(window, type->family & (FAMILY_INTEGER | FAMILY_LOGICAL | FAMILY_BYTE), MPI_ERR_TYPE,
            "%s is no predefined integer, logical or byte type",
            type->object.name ? type->object.name : "the datatype");
    struct hw_accumulation accumulation = {
        .op = HW_OP_REPLACE,
        .type = type->element,
        .operand = NEED_BUFFER(window, origin, 1, datatype),
        .fetched = NEED_BUFFER(window, result, 1, datatype),
        .compare = NEED_BUFFER(window, compare, 1, datatype).base,
    };
    return start(window, &(struct remote){rank, displacement, 1, datatype}, type, &accumulation,
                 NULL);
}

int PMPI_Compare_and_swap(const void *origin, const void *compare, void *result,
                          MPI_Datatype datatype, int rank, MPI_Aint displacement, MPI_Win win) {
    struct word word;
    if (HW_UNLIKELY(!is_address(compare)) || HW_UNLIKELY(!is_address(result)) ||
        !find_word(&word, origin, datatype, rank, displacement, win) || !word.is_direct)
        return compare_and_swap(origin, compare, result, datatype, rank, displacement, win);
    uint64_t old =
        hw_swap_locked(word.target->lock, word.target->base + word.offset, word.size,
                       hw_bits_load(compare, word.size), hw_bits_load(origin, word.size));
    hw_bits_store(result, word.size, old);
    return MPI_SUCCESS;
}
