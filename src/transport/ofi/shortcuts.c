#include "transport/ofi/shortcuts.h"

#include "base/companion.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_rdma_device(void) {
    glob_t devices;
    int outcome = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &devices);
    globfree(&devices);
    return outcome != GLOB_NOMATCH;
}

void *hw_shortcut_open(const char *name) {
    static const char *const names[] = {"libpsm_infinipath.so.1", "libpsm2.so.2"};
    void *stand_ins[HW_COUNT_OF(names)] = {0};
    char path[PATH_MAX];
    for (size_t i = 0; i < HW_COUNT_OF(names) && !has_rdma_device(); i++)
        if (hw_companion_path(path, names[i]))
            stand_ins[i] = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < HW_COUNT_OF(names); i++)
        if (stand_ins[i])
            dlclose(stand_ins[i]);
    /* Another build of libfabric may want more of them than the stand-ins have. */
    return library ? library : dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

static FILE *open_all_but_symbols(const char *path, const char *mode) {
    if (strcmp(path, "/proc/kallsyms") != 0)
        return fopen(path, mode);
    errno = ENOENT;
    return NULL;
}

struct swap {
    uintptr_t base;
    void *from, *to;
};

/* A library that is bound at load keeps the addresses of what it calls in its read-only data. */
static int swap_address(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    const struct swap *swap = argument;
    for (int i = 0; library->dlpi_addr == swap->base && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_GNU_RELRO)
            continue;
        uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
        void **start = (void **)((swap->base + segment->p_vaddr) & page_mask);
        size_t bytes =
            ((swap->base + segment->p_vaddr + segment->p_memsz) & page_mask) - (uintptr_t)start;
        if (mprotect(start, bytes, PROT_READ | PROT_WRITE))
            continue;
        for (size_t at = 0; at < bytes / sizeof *start; at++)
            if (start[at] == swap->from)
                start[at] = swap->to;
        mprotect(start, bytes, PROT_READ);
    }
    return library->dlpi_addr == swap->base;
}

void hw_shortcut_hide_kernel_symbols(const void *function, bool hides) {
    Dl_info library;
    if (has_rdma_device() || !dladdr(function, &library))
        return;
    void *plain = (void *)fopen, *blind = (void *)open_all_but_symbols;
    dl_iterate_phdr(swap_address, &(struct swap){(uintptr_t)library.dli_fbase,
                                                 hides ? plain : blind, hides ? blind : plain});
}
