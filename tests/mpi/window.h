/* What the tests of one-sided communication share: a window of each kind, over the world. */
#pragma once

#include "job.h"

#include <stdbool.h>

enum kind {
    CREATED,
    CREATED_ON_ALLOC_MEM,
    ALLOCATED,
    SHARED,
    DYNAMIC,
    DYNAMIC_ON_ALLOC_MEM,
    KINDS
};

struct window {
    MPI_Win win;
    enum kind kind;
    void *base;
    MPI_Aint starts[MOST_RANKS]; /* the displacement of each rank's first byte */
};

static inline bool is_one_node(void) {
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    bool is_all = size_of(node) == size_of(MPI_COMM_WORLD);
    MPI_Comm_free(&node);
    return is_all;
}

/* Zeroed, with a unit of one byte. Across nodes, an allocated window stands in for a shared one. */
static inline struct window window_open(enum kind kind, MPI_Aint size) {
    struct window window = {.kind = kind};
    MPI_Aint start = 0;
    if (kind == CREATED || kind == DYNAMIC)
        window.base = malloc((size_t)size);
    if (kind == CREATED_ON_ALLOC_MEM || kind == DYNAMIC_ON_ALLOC_MEM)
        MPI_Alloc_mem(size, MPI_INFO_NULL, &window.base);

    if (kind >= DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.base, size);
        MPI_Get_address(window.base, &start);
    } else if (kind == SHARED && is_one_node()) {
        MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base, &window.win);
    } else if (kind >= ALLOCATED) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.base, &window.win);
    } else {
        MPI_Win_create(window.base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    }
    CHECK(window.base);
    memset(window.base, 0, (size_t)size);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

static inline void window_close(struct window *window) {
    CHECK_EQUAL(MPI_Win_free(&window->win), MPI_SUCCESS);
    CHECK(window->win == MPI_WIN_NULL);
    if (window->kind == CREATED || window->kind == DYNAMIC)
        free(window->base);
    if (window->kind == CREATED_ON_ALLOC_MEM || window->kind == DYNAMIC_ON_ALLOC_MEM)
        MPI_Free_mem(window->base);
}
