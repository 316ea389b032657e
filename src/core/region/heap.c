/* The gaps form a treap: a search tree by offset, and a heap by a hashed priority. */
#include "core/region/heap.h"

#include "base/fatal.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "core/region/mappable.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DUMP_STEP = 2 * HW_MIB,
    KEPT_FRACTION = 8, /* of a rank's share of memory, at most */
};

/* Over the list, a sweeper's start and end, and the gaps of every heap that keeps pages. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hw_list due = HW_LIST_EMPTY(due);
static pthread_cond_t hurry = PTHREAD_COND_INITIALIZER;
static _Atomic pid_t sweeping_process; /* 0 without a sweeper; a forked child has its parent's */
static _Atomic pid_t sweeper_id;       /* 0 until it runs */

struct hw_heap_gap {
    size_t offset, size;
    size_t freed;   /* about how much of it may still hold pages */
    size_t idle;    /* the least that this has been since the last sweep */
    size_t largest; /* size in this subtree */
    uint64_t priority;
    struct hw_heap_gap *left, *right;
};

static size_t largest(const struct hw_heap_gap *tree) {
    return tree ? tree->largest : 0;
}

static struct hw_heap_gap *refresh(struct hw_heap_gap *tree) {
    tree->largest = hw_max(tree->size, hw_max(largest(tree->left), largest(tree->right)));
    return tree;
}

/* All of `low` lies before all of `high`. */
static struct hw_heap_gap *join(struct hw_heap_gap *low, struct hw_heap_gap *high) {
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

/* Into the gaps that start before `offset`, and the rest. */
static void split(struct hw_heap_gap *tree, size_t offset, struct hw_heap_gap **low,
                  struct hw_heap_gap **high) {
    if (!tree) {
        *low = *high = NULL;
    } else if (tree->offset < offset) {
        split(tree->right, offset, &tree->right, high);
        *low = refresh(tree);
    } else {
        split(tree->left, offset, low, &tree->left);
        *high = refresh(tree);
    }
}

/* After a change to the gap at `offset` that keeps its place in the order. */
static void refresh_path(struct hw_heap_gap *tree, size_t offset) {
    if (tree->offset != offset)
        refresh_path(offset < tree->offset ? tree->left : tree->right, offset);
    refresh(tree);
}

static struct hw_heap_gap *add_gap(struct hw_heap *heap, size_t offset, size_t size) {
    struct hw_heap_gap *low, *high, *gap = hw_allocate(sizeof *gap);
    *gap = (struct hw_heap_gap){
        .offset = offset, .size = size, .largest = size, .priority = hw_mix(offset, size)};
    split(heap->gaps, offset, &low, &high);
    heap->gaps = join(join(low, gap), high);
    return gap;
}

static void remove_gap(struct hw_heap *heap, struct hw_heap_gap *gap) {
    struct hw_heap_gap *low, *same, *high;
    split(heap->gaps, gap->offset, &low, &high);
    split(high, gap->offset + 1, &same, &high);
    heap->gaps = join(low, high);
    free(gap);
}

static void reshape_gap(struct hw_heap *heap, struct hw_heap_gap *gap, size_t offset, size_t end) {
    gap->offset = offset;
    gap->size = end - offset;
    refresh_path(heap->gaps, offset);
}

static struct hw_heap_gap *first_of_size(struct hw_heap_gap *tree, size_t size) {
    if (largest(tree) < size)
        return NULL;
    while (largest(tree->left) >= size || tree->size < size)
        tree = largest(tree->left) >= size ? tree->left : tree->right;
    return tree;
}

/* The last gap that starts at or before `offset`, if it reaches that far. */
static struct hw_heap_gap *touching(struct hw_heap_gap *tree, size_t offset) {
    struct hw_heap_gap *last = NULL;
    for (; tree; tree = tree->offset <= offset ? tree->right : tree->left)
        if (tree->offset <= offset)
            last = tree;
    return last && last->offset + last->size >= offset ? last : NULL;
}

static void set_dumped(struct hw_heap *heap, size_t size, int advice) {
    if (heap->base)
        madvise(heap->base, size, advice);
    heap->dumped = size;
}

static void return_pages(struct hw_heap *heap, struct hw_heap_gap *gap) {
    heap->freed -= gap->freed;
    gap->freed = gap->idle = 0;
    if (heap->base)
        hw_mappable_discard(heap->base + gap->offset, gap->size);
}

/* Returns whether some gap still keeps pages. */
static bool sweep(struct hw_heap *heap, struct hw_heap_gap *tree) {
    if (largest(tree) < HW_HEAP_RETURN_SIZE)
        return false;
    if (tree->idle >= HW_HEAP_RETURN_SIZE)
        return_pages(heap, tree);
    tree->idle = tree->freed;
    bool keeps_left = sweep(heap, tree->left), keeps_right = sweep(heap, tree->right);
    return keeps_left || keeps_right || tree->freed >= HW_HEAP_RETURN_SIZE;
}

static void stop_sweeping(struct hw_heap *heap) {
    hw_list_remove(&heap->due);
    heap->is_due = false;
}

static void *sweep_while_due(void *unused) {
    pthread_mutex_lock(&mutex);
    sweeper_id = gettid();
    while (!hw_list_is_empty(&due)) {
        uint64_t next = hw_now() + HW_HEAP_SWEEP_PERIOD;
        pthread_cond_clockwait(
            &hurry, &mutex, CLOCK_MONOTONIC,
            &(struct timespec){(time_t)(next / HW_SECOND), (long)(next % HW_SECOND)});
        HW_LIST_EACH (node, &due) {
            struct hw_heap *heap = HW_CONTAINER_OF(node, struct hw_heap, due);
            if (!sweep(heap, heap->gaps))
                stop_sweeping(heap);
        }
    }
    sweeping_process = 0;
    pthread_mutex_unlock(&mutex);
    return unused;
}

static bool start_sweeper(void) {
    pthread_t thread;
    if (!sweeping_process && hw_thread_try(&thread, "hawser-sweeper", sweep_while_due, NULL) == 0) {
        pthread_detach(thread);
        sweeper_id = 0;
        sweeping_process = getpid();
    }
    return sweeping_process != 0;
}

void hw_heap_end_sweeper(void) {
    enum { NAP = 50 }; /* microseconds */
    if (sweeping_process != getpid())
        return;
    /* Two sweeps leave it nothing to do. A join could return while /proc still counts it. */
    for (pid_t id; !(id = sweeper_id) || tgkill(getpid(), id, 0) == 0; usleep(NAP))
        pthread_cond_signal(&hurry);
}

static void keep_or_return(struct hw_heap *heap, struct hw_heap_gap *gap) {
    if (heap->freed > heap->most_kept || !start_sweeper()) {
        return_pages(heap, gap);
        if (!heap->most_kept)
            heap->regrown_at = heap->used + HW_HEAP_RETURN_SIZE;
    } else if (!heap->is_due) {
        hw_list_append(&due, &heap->due);
        heap->is_due = true;
    }
}

/* These bracket each use of the gaps. */
static void enter(const struct hw_heap *heap) {
    if (heap->most_kept)
        pthread_mutex_lock(&mutex);
}

static void leave(struct hw_heap *heap) {
    if (heap->most_kept)
        pthread_mutex_unlock(&mutex);
    else if (HW_UNLIKELY(heap->used >= heap->regrown_at))
        heap->most_kept =
            hw_host_memory_limit(NULL) / hw_max((size_t)hw_job.local_size, 1) / KEPT_FRACTION;
}

static void take(struct hw_heap *heap, struct hw_heap_gap *gap, size_t offset, size_t size) {
    size_t start = gap->offset, end = start + gap->size;
    size_t skipped = hw_min(gap->freed, offset - start);
    size_t reused = hw_min(gap->freed - skipped, size), rest = gap->freed - skipped - reused;
    heap->freed -= reused;
    gap->freed = start < offset ? skipped : rest;
    gap->idle = hw_min(gap->idle, gap->freed);
    if (start < offset) {
        reshape_gap(heap, gap, start, offset);
        if (offset + size < end)
            add_gap(heap, offset + size, end - offset - size)->freed = rest;
    } else if (offset + size < end) {
        reshape_gap(heap, gap, offset + size, end);
    } else {
        remove_gap(heap, gap);
    }
    heap->used += size;
    if (offset + size > heap->dumped)
        set_dumped(heap, hw_min(hw_round_up(offset + size, DUMP_STEP), heap->size), MADV_DODUMP);
}

static void give_back(struct hw_heap *heap, size_t offset, size_t size) {
    size_t end = offset + size;
    size_t freed = size, idle = 0;
    struct hw_heap_gap *before = touching(heap->gaps, offset);
    struct hw_heap_gap *after = touching(heap->gaps, end);
    if (after) {
        end += after->size;
        freed += after->freed;
        idle += after->idle;
    }
    if (before) {
        offset = before->offset;
        freed += before->freed;
        idle += before->idle;
    }

    struct hw_heap_gap *gap = before ? before : after;
    if (after && after != gap)
        remove_gap(heap, after);
    if (gap)
        reshape_gap(heap, gap, offset, end);
    else
        gap = add_gap(heap, offset, size);
    heap->used -= size;

    heap->freed += size;
    gap->freed = freed;
    gap->idle = idle;
    if (freed >= HW_HEAP_RETURN_SIZE)
        keep_or_return(heap, gap);
}

void hw_heap_init(struct hw_heap *heap, char *base, size_t size) {
    *heap =
        (struct hw_heap){.base = base, .size = size - size % HW_HEAP_GRAIN, .regrown_at = SIZE_MAX};
    if (heap->size)
        add_gap(heap, 0, heap->size);
}

static void free_gaps(struct hw_heap_gap *tree) {
    if (!tree)
        return;
    free_gaps(tree->left);
    free_gaps(tree->right);
    free(tree);
}

void hw_heap_destroy(struct hw_heap *heap) {
    enter(heap);
    if (heap->is_due)
        stop_sweeping(heap);
    leave(heap);
    free_gaps(heap->gaps);
    hw_map_clear(&heap->sizes);
    if (heap->base)
        hw_mappable_discard(heap->base, heap->size);
    set_dumped(heap, heap->dumped, MADV_DONTDUMP);
    *heap = (struct hw_heap){0};
}

static size_t in_grains(size_t size) {
    return hw_round_up(hw_max(size, 1), HW_HEAP_GRAIN);
}

size_t hw_heap_allocate(struct hw_heap *heap, size_t size, size_t alignment) {
    if (size > heap->size)
        return HW_HEAP_NONE;
    size = in_grains(size);
    alignment = hw_max(alignment, HW_HEAP_GRAIN);
    enter(heap);
    struct hw_heap_gap *gap = first_of_size(heap->gaps, size);
    /* If aligning spoils that one, go to the first that fits wherever it starts. */
    if (gap && (-gap->offset & (alignment - 1)) > gap->size - size)
        gap = first_of_size(heap->gaps, size + alignment - HW_HEAP_GRAIN);
    size_t offset = gap ? (gap->offset + alignment - 1) & -alignment : HW_HEAP_NONE;
    if (gap) {
        take(heap, gap, offset, size);
        hw_map_set(&heap->sizes, offset, (void *)size);
    }
    leave(heap);
    return offset;
}

void hw_heap_zero(const struct hw_heap *heap, size_t offset, size_t size) {
    if (size <= heap->most_kept)
        hw_mappable_zero_keeping(heap->base + offset, size);
    else
        hw_mappable_zero(heap->base + offset, size);
}

size_t hw_heap_size_at(const struct hw_heap *heap, size_t offset) {
    return (size_t)hw_map_find(&heap->sizes, offset);
}

bool hw_heap_resize(struct hw_heap *heap, size_t offset, size_t size) {
    size_t old_size = hw_heap_size_at(heap, offset);
    HW_ASSERT(old_size);
    if (size > heap->size)
        return false;
    size = in_grains(size);
    bool has_room = true;
    enter(heap);
    if (size > old_size) {
        struct hw_heap_gap *next = touching(heap->gaps, offset + old_size);
        has_room = next && next->size >= size - old_size;
        if (has_room)
            take(heap, next, next->offset, size - old_size);
    } else if (size < old_size) {
        give_back(heap, offset + size, old_size - size);
    }
    leave(heap);
    if (has_room)
        hw_map_set(&heap->sizes, offset, (void *)size);
    return has_room;
}

void hw_heap_free(struct hw_heap *heap, size_t offset) {
    size_t size = (size_t)hw_map_remove(&heap->sizes, offset);
    HW_ASSERT(size);
    enter(heap);
    give_back(heap, offset, size);
    leave(heap);
}
