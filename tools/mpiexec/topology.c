#include "topology.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <hwloc.h>

#define LOAD(library, function) ((__typeof__(&(function)))dlsym(library, #function))

struct share topology_own_share(void) {
    struct share share = {0};
    sched_getaffinity(0, sizeof share.cpus, share.cpus);
    return share;
}

struct topology topology_flat(void) {
    struct share own = topology_own_share();
    int count = CPU_COUNT_S(sizeof own.cpus, own.cpus);
    struct topology flat = {.cpus = hw_allocate_zeroed((size_t)count + 1, sizeof *flat.cpus)};
    for (int number = 0; flat.count < count; number++)
        if (CPU_ISSET_S(number, sizeof own.cpus, own.cpus))
            flat.cpus[flat.count++] =
                (struct cpu){.number = number, .within = {[HWTHREAD] = number, [CORE] = number}};
    return flat;
}

static struct cpu describe(hwloc_obj_t thread) {
    static const hwloc_obj_type_t types[] = {[CORE] = HWLOC_OBJ_CORE,
                                             [L1CACHE] = HWLOC_OBJ_L1CACHE,
                                             [L2CACHE] = HWLOC_OBJ_L2CACHE,
                                             [L3CACHE] = HWLOC_OBJ_L3CACHE,
                                             [PACKAGE] = HWLOC_OBJ_PACKAGE};
    int number = (int)thread->os_index;
    struct cpu cpu = {.number = number, .within = {[HWTHREAD] = number, [CORE] = number}};
    bool has_memory = false;
    for (hwloc_obj_t holder = thread->parent; holder; holder = holder->parent) {
        for (int level = CORE; level <= PACKAGE; level++)
            if (level != NUMA && holder->type == types[level])
                cpu.within[level] = (int)holder->logical_index;
        if (holder->memory_first_child && !has_memory)
            cpu.within[NUMA] = (int)holder->memory_first_child->logical_index;
        has_memory |= holder->memory_first_child != NULL;
    }
    return cpu;
}

/* Keeps the CPUs that the flat topology has, in hwloc's order. */
static void reorder(struct topology *topology, hwloc_obj_t first_thread) {
    bool *is_usable = hw_allocate_zeroed(MOST_CPUS, sizeof *is_usable);
    for (int i = 0; i < topology->count; i++)
        is_usable[topology->cpus[i].number] = true;
    topology->count = 0;
    for (hwloc_obj_t thread = first_thread; thread; thread = thread->next_cousin)
        if (thread->os_index < MOST_CPUS && is_usable[thread->os_index])
            topology->cpus[topology->count++] = describe(thread);
    free(is_usable);
}

bool topology_discover(struct topology *topology) {
    void *library = dlopen("libhwloc.so.15", RTLD_LAZY);
    if (!library)
        return false;

    /* Plugins only find devices, and take ten times longer to load than all the rest. */
    bool hides_plugins = !getenv("HWLOC_PLUGINS_PATH") && setenv("HWLOC_PLUGINS_PATH", "", 0) == 0;
    hwloc_topology_t machine;
    bool has_machine = LOAD(library, hwloc_topology_init)(&machine) == 0;
    if (hides_plugins)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (!has_machine)
        return false;

    /* The x86 component visits every CPU, and Linux knows all that it would learn. */
    LOAD(library, hwloc_topology_set_components)
    (machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    bool is_loaded = LOAD(library, hwloc_topology_load)(machine) == 0;
    if (is_loaded) {
        int depth = LOAD(library, hwloc_get_type_depth)(machine, HWLOC_OBJ_PU);
        reorder(topology, LOAD(library, hwloc_get_obj_by_depth)(machine, depth, 0));
        topology->has_unlike_cores = LOAD(library, hwloc_cpukinds_get_nr)(machine, 0) > 1;
    }
    LOAD(library, hwloc_topology_destroy)(machine);
    return is_loaded;
}
