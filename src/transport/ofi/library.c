#include "transport/ofi/library.h"

#include "base/memory.h"
#include "base/settings.h"
#include "transport/ofi/shortcuts.h"

#include <dlfcn.h>
#include <string.h>

struct hw_libfabric hw_libfabric;

/* A variable that is changed for a moment. */
struct loan {
    const char *name;
    char *value;
};

static struct loan borrow_variable(const char *name, const char *value) {
    const char *old = getenv(name);
    struct loan loan = {name, old ? hw_format("%s", old) : NULL};
    setenv(name, value, true);
    return loan;
}

static void return_variable(struct loan loan) {
    if (loan.value)
        setenv(loan.name, loan.value, true);
    else
        unsetenv(loan.name);
    free(loan.value);
}

static void *open_library(void) {
    /* Or a library that libfabric links takes over six signals. */
    struct loan loan = borrow_variable("IPATH_NO_BACKTRACE", "1");
    void *library = hw_shortcut_open(hw_settings.libfabric);
    return_variable(loan);
    return library;
}

/* The first query starts the providers, and reads the variable that filters them. */
static void start_providers(void) {
    uint32_t version = hw_libfabric.version();
    /* Before 1.18 the best TCP provider is called "net", and whoever asks for "tcp" means it too.
     */
    const char *filter = getenv("FI_PROVIDER");
    bool widens = filter && strcasecmp(filter, "tcp") == 0 && version < FI_VERSION(1, 18);
    struct loan loan = widens ? borrow_variable("FI_PROVIDER", "tcp,net") : (struct loan){0};
    hw_shortcut_hide_kernel_symbols((void *)hw_libfabric.version, FI_MAJOR(version) == 1);
    struct fi_info *found = NULL;
    hw_libfabric.getinfo(HW_FABRIC_API, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &found);
    hw_libfabric.freeinfo(found);
    hw_shortcut_hide_kernel_symbols((void *)hw_libfabric.version, false);
    if (widens)
        return_variable(loan);
}

const char *hw_libfabric_load(void) {
    if (hw_libfabric.getinfo)
        return NULL;
    void *library = open_library();
    if (!library)
        return dlerror();

    /* The default versions differ between releases. These go with HW_FABRIC_API, and later headers
     * only add fields at the ends of its structures. */
    struct hw_libfabric calls = {.getinfo = dlvsym(library, "fi_getinfo", "FABRIC_1.3"),
                                 .dupinfo = dlvsym(library, "fi_dupinfo", "FABRIC_1.3"),
                                 .freeinfo = dlvsym(library, "fi_freeinfo", "FABRIC_1.3"),
                                 .fabric = dlvsym(library, "fi_fabric", "FABRIC_1.1"),
                                 .strerror = dlvsym(library, "fi_strerror", "FABRIC_1.0"),
                                 .version = dlvsym(library, "fi_version", "FABRIC_1.0")};
    if (!calls.getinfo || !calls.dupinfo || !calls.freeinfo || !calls.fabric || !calls.strerror ||
        !calls.version || calls.version() < HW_FABRIC_API)
        return "it is not libfabric 1.11 or later";
    hw_libfabric = calls;
    start_providers();
    return NULL;
}
