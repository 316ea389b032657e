/* A sanitizer keeps guard zones between variables, and objects to library calls that cross them.
 * So the copying here is by hand and unchecked, and the remapping is by raw system call. */
#include "shmem/pages.h"

#include "base/fatal.h"
#include "base/memory.h"
#include "core/region/mappable.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNCHECKED __attribute__((no_sanitize("address", "thread"), noinline))

static const struct pages *shared;
static uint64_t shared_offset; /* in the arena */
static _Thread_local char *childs_copy;

void pages_add(struct pages *pages, uintptr_t start, uintptr_t zeros_from, uintptr_t end) {
    size_t page = hw_page_size();
    struct page_range range = {start & -page, hw_round_up(zeros_from, page),
                               hw_round_up(end, page)};
    if (pages->count && pages->ranges[pages->count - 1].end >= range.start)
        range.start = pages->ranges[--pages->count].start;
    pages->ranges = hw_reallocate(pages->ranges, pages->count + 1, sizeof range);
    pages->ranges[pages->count++] = range;
}

size_t pages_span(const struct pages *pages) {
    return pages->ranges[pages->count - 1].end - pages->ranges[0].start;
}

bool pages_hold(const struct pages *pages, uintptr_t address, size_t size) {
    for (size_t i = 0; i < pages->count; i++)
        if (address >= pages->ranges[i].start && address + size <= pages->ranges[i].end)
            return true;
    return false;
}

/* `to` holds zeros, and its pages stay untouched where `from` does too. */
UNCHECKED static void copy_words(char *to, uintptr_t from, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
        uint64_t word = ((const volatile uint64_t *)from)[i];
        if (word)
            ((uint64_t *)to)[i] = word;
    }
}

/* Skips the pages that the kernel's page map shows as never written, if there is a map. */
static void copy_written(char *to, const struct page_range *range, int page_map) {
    enum { BATCH = 512 };
    const uint64_t present_or_swapped = (uint64_t)3 << 62;
    size_t page = hw_page_size();
    for (uintptr_t start = range->start; start < range->end; start += BATCH * page) {
        uint64_t entries[BATCH];
        size_t count = hw_min(BATCH, (range->end - start) / page);
        bool is_known =
            pread(page_map, entries, count * sizeof *entries,
                  (off_t)(start / page * sizeof *entries)) == (ssize_t)(count * sizeof *entries);
        for (size_t i = 0; i < count; i++) {
            uintptr_t at = start + i * page;
            if (at < range->zeros_from || !is_known || entries[i] & present_or_swapped)
                copy_words(to + (at - range->start), at, page);
        }
    }
}

/* Puts a copy of the whole span in the pages' place, and unmaps what of it lies in the gaps. */
static void replace(const struct pages *pages, char *copy) {
    uintptr_t base = pages->ranges[0].start;
    for (size_t i = 0; i < pages->count; i++) {
        const struct page_range *range = &pages->ranges[i];
        size_t size = range->end - range->start;
        if (syscall(SYS_mremap, copy + (range->start - base), size, size,
                    MREMAP_MAYMOVE | MREMAP_FIXED, range->start) == -1)
            hw_fatal("cannot remap the program's static data: %m");
        madvise((void *)range->start, size, MADV_DODUMP);
        if (i + 1 < pages->count)
            munmap(copy + (range->end - base), range[1].start - range->end);
    }
}

bool pages_share(const struct pages *pages) {
    struct hw_block block;
    uintptr_t base = pages->ranges[0].start;
    if (!hw_block_create(&block, pages_span(pages)))
        return false;

    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < pages->count; i++)
        copy_written(block.base + (pages->ranges[i].start - base), &pages->ranges[i], page_map);
    replace(pages, block.base);
    if (page_map >= 0)
        close(page_map);
    shared = pages;
    shared_offset = block.offset;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    block.base = (char *)base;
    hw_mappable_register(&block);
    return true;
}

bool pages_are_shared(void) {
    return shared;
}

/* The copy is made here, since one made in the child would see the parent's later writes. */
static void before_fork(void) {
    if (!shared)
        return;
    size_t span = pages_span(shared);
    childs_copy = mmap(NULL, span, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (childs_copy == MAP_FAILED)
        return;
    uint64_t end = shared_offset + span;
    for (uint64_t at = shared_offset, size; (size = hw_arena_find_used(&at, end)); at += size)
        copy_words(childs_copy + (at - shared_offset),
                   shared->ranges[0].start + (at - shared_offset), size);
}

static void in_parent(void) {
    if (shared && childs_copy != MAP_FAILED)
        munmap(childs_copy, pages_span(shared));
}

static void in_child(void) {
    if (!shared)
        return;
    if (childs_copy == MAP_FAILED) {
        hw_warn("a forked child ends, for want of memory for its own copy of the static data");
        _exit(1);
    }
    replace(shared, childs_copy);
    shared = NULL;
}

/* Registered before the program's own handlers, these run nearest to the fork itself. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
