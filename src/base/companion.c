#include "base/companion.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

bool hw_companion_path(char path[PATH_MAX], const char *name) {
    static const char in_this_library;
    Dl_info library;
    if (!dladdr(&in_this_library, &library))
        return false;
    int folder_length = (int)(basename(library.dli_fname) - library.dli_fname);
    return snprintf(path, PATH_MAX, "%.*shawser/%s", folder_length, library.dli_fname, name) <
           PATH_MAX;
}
