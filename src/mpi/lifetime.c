#include "mpi/face.h"

static struct module *modules;

void module_add(struct module *module) {
    module->next = modules;
    modules = module;
    if (module->load)
        module->load();
}

bool mpi_runs(void) {
    return false;
}

const char *why_no_world(void) {
    return "MPI_Init has not been called";
}
