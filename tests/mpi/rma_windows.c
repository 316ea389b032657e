/* Windows as objects, and the errors of their calls.
 * Ranks: 3 */
#include "window.h"

#include <stdint.h>

static int rank, ranks, next;

static void *attribute_of(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void check_inquiries(void) {
    MPI_Info info;
    MPI_Win win;
    void *base;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "8192");
    MPI_Info_set(info, "no_locks", "True");
    MPI_Win_allocate_c(rank * 12L, 4, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQUAL((uintptr_t)base % 8192, 0);
    CHECK(attribute_of(win, MPI_WIN_BASE) == base);
    CHECK_EQUAL(*(MPI_Aint *)attribute_of(win, MPI_WIN_SIZE), rank * 12);
    CHECK_EQUAL(*(int *)attribute_of(win, MPI_WIN_DISP_UNIT), 4);
    CHECK_EQUAL(*(int *)attribute_of(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
    CHECK_EQUAL(*(int *)attribute_of(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK(MPI_Win_fromint(MPI_Win_toint(win)) == win);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
    MPI_Win_get_info(win, &info);
    CHECK(same_text(value_of(info, "no_locks"), "true"));
    CHECK(same_text(value_of(info, "accumulate_ordering"), "none"));
    CHECK(same_text(value_of(info, "accumulate_ops"), "same_op_no_op"));
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

static void check_shared(void) {
    MPI_Win win;
    char *own, *first, *segment;
    MPI_Aint size;
    int unit;
    int error = MPI_Win_allocate_shared(rank * 3L, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    if (!is_one_node()) {
        CHECK_FAILS(error, MPI_ERR_RMA_SHARED);
        return;
    }
    memset(own, rank, (size_t)rank * 3);
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK_EQUAL(size, 3);
    MPI_Win_shared_query(win, 2, &size, &unit, &segment);
    CHECK(size == 6 && segment == first + 3);
    CHECK(memcmp(first, "\1\1\1\2\2\2\2\2\2", 9) == 0);
    MPI_Win_free(&win);
}

static void check_padded(void) {
    MPI_Info info;
    MPI_Win win;
    char *own;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Win_allocate_shared(rank * 3L, 1, info, MPI_COMM_WORLD, &own, &win);
    CHECK((uintptr_t)own % 4096 == 0 && !own == (rank == 0));
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

static void check_failed_creation(void) {
    MPI_Win win;
    void *base;
    MPI_Aint size = rank == 1 ? INTPTR_MAX : 8;
    CHECK_FAILS(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
                MPI_ERR_NO_MEM);
    CHECK_FAILS(MPI_Win_allocate_shared(INTPTR_MAX, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win),
                MPI_ERR_NO_MEM);
    CHECK_FAILS(MPI_Win_create(&size, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    CHECK_FAILS(MPI_Win_create(&size, 8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
}

static int get_byte(const struct window *window, int target, MPI_Aint offset) {
    static char bytes[64];
    return MPI_Get(&bytes[offset & 63], 1, MPI_BYTE, target, window->starts[target] + offset, 1,
                   MPI_BYTE, window->win);
}

static void check_epochs(const struct window *window) {
    MPI_Win win = window->win;
    CHECK_SAYS(get_byte(window, next, 0), MPI_ERR_RMA_SYNC, "MPI_Get: rank");
    CHECK_FAILS(MPI_Win_unlock(next, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_lock(-3, next, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_FAILS(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);

    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    CHECK_SAYS(get_byte(window, rank, 0), MPI_ERR_RMA_SYNC, "only to other ranks");
    CHECK_SAYS(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_ERR_RMA_SYNC, "already locked");
    CHECK_FAILS(MPI_Win_flush(rank, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_EQUAL(MPI_Win_unlock(next, win), MPI_SUCCESS);

    MPI_Win_fence(0, win);
    CHECK_EQUAL(get_byte(window, next, 0), MPI_SUCCESS);
    CHECK_SAYS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_fence");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_FAILS(get_byte(window, next, 0), MPI_ERR_RMA_SYNC);
}

static void check_accesses(const struct window *window) {
    MPI_Win win = window->win;
    MPI_Aint start = window->starts[next];
    int data[4] = {0};
    MPI_Datatype sparse;
    MPI_Type_vector(2, 1, 4, MPI_INT, &sparse);
    MPI_Type_commit(&sparse);
    MPI_Win_lock_all(0, win);
    CHECK_EQUAL(get_byte(window, next, 15), MPI_SUCCESS);
    CHECK_SAYS(get_byte(window, next, 16), MPI_ERR_RMA_RANGE,
               window->kind >= DYNAMIC ? "attached no memory" : "outside the 16 bytes");
    CHECK_FAILS(get_byte(window, rank, 16), MPI_ERR_RMA_RANGE);
    CHECK_FAILS(MPI_Accumulate(data, 1, MPI_INT, next, start, 1, MPI_INT, MPI_NO_OP, win),
                MPI_ERR_OP);
    CHECK_FAILS(get_byte(window, next, -1), MPI_ERR_RMA_RANGE);
    CHECK_FAILS(MPI_Put(data, 2, MPI_INT, next, start, 1, sparse, win), MPI_ERR_RMA_RANGE);
    CHECK_FAILS(MPI_Fetch_and_op(data, data + 1, MPI_INT, next, start + 13, MPI_SUM, win),
                MPI_ERR_RMA_RANGE);
    CHECK_FAILS(MPI_Put(data, 1, MPI_INT, next, INTPTR_MAX, 1, MPI_INT, win), MPI_ERR_RMA_RANGE);
    CHECK_FAILS(MPI_Put(data, 1, MPI_INT, ranks, start, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Put(data, 2, MPI_INT, next, start, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_FAILS(MPI_Put(data, -1, MPI_INT, next, start, -1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Get(NULL, 0, MPI_INT, ranks, start, 0, MPI_INT, win), MPI_ERR_RANK);
    for (MPI_Aint at = start + 15; at <= start + 17; at++) {
        CHECK_EQUAL(MPI_Put(NULL, 0, MPI_INT, next, at, 0, MPI_INT, win), MPI_SUCCESS);
        CHECK_EQUAL(MPI_Get(NULL, 0, MPI_INT, next, at, 0, MPI_INT, win), MPI_SUCCESS);
    }
    CHECK_FAILS(MPI_Accumulate(data, 1, MPI_BYTE, next, start, 1, MPI_BYTE, MPI_SUM, win),
                MPI_ERR_OP);
    CHECK_EQUAL(MPI_Accumulate(data, 0, MPI_BYTE, next, start, 0, MPI_BYTE, MPI_SUM, win),
                MPI_SUCCESS);
    CHECK_SAYS(MPI_Accumulate(data, 1, MPI_INT, next, start, 1, MPI_FLOAT, MPI_SUM, win),
               MPI_ERR_TYPE, "MPI_FLOAT");
    CHECK_FAILS(MPI_Compare_and_swap(data, data + 1, data + 2, MPI_FLOAT, next, start, win),
                MPI_ERR_TYPE);
    MPI_Win_unlock_all(win);
    MPI_Type_free(&sparse);
}

/* One access may span pieces, whether they touch or not, but no gap between them. */
static void check_pieces(void) {
    static char memory[48];
    struct window window = window_open(DYNAMIC, 16);
    MPI_Win win = window.win;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_attach(win, memory, 8);
    MPI_Win_attach(win, memory + 8, 8);
    MPI_Win_attach(win, memory + 32, 16);
    CHECK_FAILS(MPI_Win_attach(win, memory + 30, 4), MPI_ERR_RMA_ATTACH);
    CHECK_FAILS(MPI_Win_detach(win, memory + 1), MPI_ERR_BASE);
    MPI_Aint start;
    MPI_Get_address(memory, &start);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);

    MPI_Datatype ends;
    MPI_Type_vector(2, 16, 32, MPI_CHAR, &ends);
    MPI_Type_commit(&ends);
    const char *text = "0123456789abcdefghijklmnopqrstuv";
    MPI_Win_fence(0, win);
    CHECK_EQUAL(MPI_Put(text, 32, MPI_CHAR, next, window.starts[next], 1, ends, win), MPI_SUCCESS);
    CHECK_FAILS(MPI_Put(text, 17, MPI_CHAR, next, window.starts[next], 17, MPI_CHAR, win),
                MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, win);
    CHECK(memcmp(memory, text, 16) == 0 && !memory[16] && memcmp(memory + 32, text + 16, 16) == 0);
    MPI_Win_detach(win, memory + 32);
    CHECK_FAILS(get_byte(&window, rank, 32), MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, win);
    CHECK_FAILS(get_byte(&window, next, 32), MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, win);
    MPI_Type_free(&ends);
    window_close(&window);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    next = (rank + 1) % ranks;
    check_inquiries();
    check_shared();
    if (is_one_node())
        check_padded();
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    check_failed_creation();
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct window window = window_open(kind, 16);
        MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
        check_epochs(&window);
        check_accesses(&window);
        window_close(&window);
    }
    check_pieces();
    return MPI_Finalize();
}
