/* Keeps the map that shmem.h's inline routines read. A call into a shared library costs
 * several times what the store does. Programs read the map with relaxed loads, and whatever they
 * do not find in it yet, they leave to the library. */
#include "base/memory.h"
#include "boot/boot.h"
#include "report/report.h"
#include "shmem/face.h"

#include <dlfcn.h>

struct hawser_shmem_map hawser_shmem_map;

/* The twins of the routines that have inline forms, and then NULL. */
extern const char *const inlined_twins[];

static struct hawser_shmem_segment *entry_of(const struct segment *segment) {
    return segment == &face.heap ? &hawser_shmem_map.heap : &hawser_shmem_map.data;
}

static bool has_profiler(void) {
    for (const char *const *twin = inlined_twins; *twin; twin++)
        if (dlsym(RTLD_DEFAULT, *twin) != dlsym(RTLD_DEFAULT, *twin + 1))
            return true;
    return false;
}

static void start_segment(struct segment *segment) {
    struct hawser_shmem_segment *entry = entry_of(segment);
    entry->base = (uintptr_t)segment->region.base;
    entry->peers = hw_allocate_zeroed((size_t)face.pes, sizeof *entry->peers);
    segment_map(segment, hw_job.rank);
}

void inline_map_start(void) {
    start_segment(&face.heap);
    start_segment(&face.data);
    if (has_profiler())
        debug("a profiler has replaced an inline routine, so all of them call the library");
    else if (!hw_report_is_wanted())
        hawser_shmem_map.pes = (unsigned)face.pes;
    /* TSan must hear of each fence. */
    hawser_shmem_map.all_is_direct = hawser_shmem_map.pes && !hw_under_tsan;
}

void inline_map_stop(void) {
    free(hawser_shmem_map.heap.peers);
    free(hawser_shmem_map.data.peers);
    hawser_shmem_map = (struct hawser_shmem_map){0};
}

void segment_set_extent(struct segment *segment, size_t extent) {
    atomic_store_explicit(&segment->extent, extent, memory_order_relaxed);
    size_t words_end = extent - hw_min(extent, sizeof(uint64_t) - 1);
    __atomic_store_n(&entry_of(segment)->words_end, words_end, __ATOMIC_RELAXED);
}

bool segment_map(struct segment *segment, int pe) {
    struct hw_target *target = &segment->region.targets[pe];
    char **peer = &entry_of(segment)->peers[pe];
    if (!hw_target_map(target)) {
        /* Relaxed: a thread that orders what this one starts now is itself ordered after it. */
        if (__atomic_load_n(&hawser_shmem_map.all_is_direct, __ATOMIC_RELAXED))
            __atomic_store_n(&hawser_shmem_map.all_is_direct, false, __ATOMIC_RELAXED);
        return false;
    }
    if (!__atomic_load_n(peer, __ATOMIC_RELAXED))
        __atomic_store_n(peer, target->base, __ATOMIC_RELAXED);
    return true;
}
