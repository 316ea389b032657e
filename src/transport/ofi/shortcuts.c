#include "transport/ofi/shortcuts.h"

#include "base/companion.h"
#include "base/divert.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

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

void hw_shortcut_hide_kernel_symbols(const void *function, bool hides) {
    if (has_rdma_device())
        return;
    void *plain = (void *)fopen, *blind = (void *)open_all_but_symbols;
    /* A failure only costs time. */
    hw_divert_in_library(function, hides ? plain : blind, hides ? blind : plain);
}
