#include "shmem/static_data.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "coll/region.h"
#include "core/region/helper.h"
#include "shmem/face.h"
#include "shmem/pages.h"

#include <link.h>
#include <sys/stat.h>

static struct image {
    uintptr_t bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    uint64_t identity;
    struct pages writable;
    uintptr_t end; /* of the last variable */
} image;

static int take_executable(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    image.bias = info->dlpi_addr;
    image.headers = info->dlpi_phdr;
    image.header_count = info->dlpi_phnum;
    return 1; /* it comes first */
}

static uintptr_t start_of(const ElfW(Phdr) * header) {
    return image.bias + header->p_vaddr;
}

/* Leaves out what the loader has made read-only after relocating it. */
static void add_writable(const ElfW(Phdr) * segment) {
    uintptr_t start = start_of(segment);
    uintptr_t end = start + segment->p_memsz;
    for (const ElfW(Phdr) *header = image.headers; header < image.headers + image.header_count;
         header++)
        if (header->p_type == PT_GNU_RELRO && start_of(header) >= start && start_of(header) < end)
            start = start_of(header) + header->p_memsz;
    if (start >= end)
        return;
    pages_add(&image.writable, start, start_of(segment) + segment->p_filesz, end);
    image.end = end;
}

static void read_image(void) {
    if (image.header_count)
        return;
    dl_iterate_phdr(take_executable, NULL);
    for (size_t i = 0; i < image.header_count; i++) {
        const ElfW(Phdr) *header = &image.headers[i];
        image.identity = hw_mix(hw_mix(image.identity, header->p_vaddr), header->p_memsz);
        if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            add_writable(header);
        /* The notes hold the linker's build id. */
        for (size_t at = 0; header->p_type == PT_NOTE && at < header->p_memsz; at++)
            image.identity = hw_mix(image.identity, ((const uint8_t *)start_of(header))[at]);
    }
}

bool static_data_is_constant(const void *address, size_t size) {
    for (size_t i = 0; i < image.header_count; i++) {
        const ElfW(Phdr) *header = &image.headers[i];
        size_t offset = (uintptr_t)address - start_of(header);
        bool is_read_only = header->p_type == PT_GNU_RELRO ||
                            (header->p_type == PT_LOAD && !(header->p_flags & PF_W));
        if (is_read_only && offset < header->p_memsz && size <= header->p_memsz - offset)
            return true;
    }
    return false;
}

bool static_data_has_one_user(void) {
    /* A folder has two links, and one more for each folder in it. */
    struct stat tasks;
    return !stat("/proc/self/task", &tasks) && tasks.st_nlink == 3U + hw_helper_is_running();
}

/* Whether a transfer or a collective of another face is under way, whose peer could be writing. */
static bool has_work_under_way(void) {
    bool has_some = false;
    for (int index = 0; index < HW_PROGRAM_LANES; index++) {
        struct hw_lane *lane = hw_lane_if_open(index);
        if (!lane)
            continue;
        HW_LIST_EACH (node, &lane->tasks) {
            const struct hw_task *task = HW_CONTAINER_OF(node, struct hw_task, node);
            has_some |= task->holds_lane || task->done;
        }
    }
    return has_some;
}

/* A write between copying a page and replacing it would be lost. */
static const char *obstacle(bool has_one_user) {
    if (!hw_settings.mapped_regions)
        return "HAWSER_MAPPED_REGIONS is off";
    if (hw_job.local_size == 1)
        return "no other PE is on this node";
    if (!has_one_user)
        return "the process already has several threads";
    if (hw_regions_expose_private_memory() || has_work_under_way())
        return "MPI or GASNet already lets other ranks write to this one";
    /* Reading a shared page allocates it, where reading a private one does not. */
    if (pages_span(&image.writable) > hw_host_memory_limit(NULL) / (size_t)hw_job.host_ranks / 2)
        return "it exceeds half of this PE's share of memory";
    return NULL;
}

void static_data_share(bool has_one_user) {
    read_image();
    if (pages_are_shared())
        return;
    const char *reason = obstacle(has_one_user);
    if (!reason && !pages_share(&image.writable))
        reason = "the system refuses to map it";
    if (reason)
        debug("static data stays in private memory, since %s", reason);
    else
        debug("static data is in shared memory");
}

static bool admits(struct hw_region *region, size_t offset, size_t size) {
    return pages_hold(&image.writable, (uintptr_t)region->base + offset, size);
}

void static_data_start(void) {
    struct hw_team *world = face.world.core;
    struct hw_region *region = &face.data.region;
    char *base = (char *)image.writable.ranges[0].start;
    size_t size = image.end - (uintptr_t)base;
    hw_region_open(region, base, size, world->size);
    if (image.writable.count > 1)
        region->admits = admits;
    hw_coll_region_connect(region, world);
    segment_set_extent(&face.data, size);

    /* The variables of another executable lie elsewhere, so none of them is symmetric. */
    uint64_t *identities = hw_allocate((size_t)world->size * sizeof *identities);
    hw_coll_allgather(world, identities, &image.identity, sizeof image.identity);
    for (int pe = 0; pe < world->size; pe++)
        if (identities[pe] != image.identity)
            hw_target_connect(&region->targets[pe], pe, &(struct hw_card){0});
    free(identities);
}
