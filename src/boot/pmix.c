/* PMIx: PRRTE, Open MPI's launchers, and srun --mpi=pmix. The library is loaded only under those.
 * Its helper macros differ between versions, and some call into it, so none is used here. */
#include "base/fatal.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/thread.h"
#include "boot/nodes.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libpmix.so.2"
#define ADVICE "Install PMIx (the package libpmix2), or use a launcher that speaks PMI-1"

static void *library;
static pmix_proc_t self;

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void check(pmix_status_t status, const char *action) {
    if (status != PMIX_SUCCESS)
        hw_fatal("PMIx could not %s: %s", action, CALL(PMIx_Error_string, status));
}

static pmix_info_t flag(const char *key) {
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};
    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

static pmix_status_t fetch(pmix_rank_t rank, const char *key, const pmix_info_t *info,
                           pmix_value_t **value) {
    pmix_proc_t process = self;
    process.rank = rank;
    return CALL(PMIx_Get, &process, key, info, info != NULL, value);
}

/* A number that the launcher gave at the start, or -1. */
static int fact(pmix_rank_t rank, const char *key) {
    pmix_info_t without_asking = flag(PMIX_OPTIONAL);
    pmix_value_t *value;
    if (fetch(rank, key, &without_asking, &value) != PMIX_SUCCESS)
        return -1;
    int number =
        value->type == PMIX_UINT32 || value->type == PMIX_INT ? (int)value->data.uint32 : -1;
    free(value);
    return number;
}

static int *ask_hosts(int size) {
    int *hosts = hw_allocate_zeroed((size_t)size, sizeof *hosts);
    struct hw_map first_ranks = {0};
    for (int rank = 0; hosts && rank < size; rank++) {
        int node = fact((pmix_rank_t)rank, PMIX_NODEID);
        if (node >= 0) {
            hw_nodes_note_host(&first_ranks, hosts, rank, (uint64_t)node);
        } else {
            free(hosts);
            hosts = NULL;
        }
    }
    hw_map_clear(&first_ranks);
    return hosts;
}

static void connect_to_server(void) {
    library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL); /* its plugins need its symbols */
    if (!library)
        hw_fatal("the launcher speaks PMIx, but %s. " ADVICE, dlerror());

    struct hw_thread_traits own = hw_thread_begin_library_start();
    pmix_status_t status = CALL(PMIx_Init, &self, NULL, 0);
    hw_thread_end_library_start(&own);
    if (status != PMIX_SUCCESS)
        hw_fatal("PMIX_NAMESPACE says that a PMIx launcher started this process, but %s cannot "
                 "reach it: %s. Put the launcher's own " LIBRARY " on LD_LIBRARY_PATH",
                 CALL(PMIx_Get_version, ), CALL(PMIx_Error_string, status));
}

static char **copy_environment(void) {
    size_t count = 0;
    while (environ[count])
        count++;
    return hw_duplicate(environ, (count + 1) * sizeof *environ);
}

static void join(struct hw_placement *placement) {
    /* PMIx and the libraries under it set variables as they start. */
    char **untouched = copy_environment();
    connect_to_server();
    environ = untouched;

    int size = fact(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (size < 1 || self.rank >= (pmix_rank_t)size)
        hw_fatal("the PMIx launcher does not tell the size of the job");
    *placement = (struct hw_placement){.rank = (int)self.rank,
                                       .size = size,
                                       .program = fact(self.rank, PMIX_APPNUM),
                                       .universe_size = fact(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE),
                                       .hosts = ask_hosts(size)};
}

static void leave(void) {
    CALL(PMIx_Finalize, NULL, 0);
}

static void abort_job(int status) {
    if (*self.nspace)
        CALL(PMIx_Abort, status, "a rank ended the job", NULL, 0);
}

/* PMIx cannot tell an empty value from none, so each has a byte added. */
static void put(const char *key, const void *value, size_t size) {
    char *bytes = hw_allocate_zeroed(size + 1, 1);
    if (size)
        memcpy(bytes, value, size);
    pmix_value_t object = {.type = PMIX_BYTE_OBJECT, .data.bo = {.bytes = bytes, .size = size + 1}};
    check(CALL(PMIx_Put, PMIX_GLOBAL, key, &object), "store a value");
    free(bytes);
}

static void fence(void) {
    pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    check(CALL(PMIx_Commit, ), "publish this rank's values");
    check(CALL(PMIx_Fence, NULL, 0, &collect, 1), "wait for the other ranks");
}

static size_t get(int rank, const char *key, void *value, size_t capacity) {
    pmix_value_t *object;
    check(fetch((pmix_rank_t)rank, key, NULL, &object), "fetch another rank's value");
    HW_ASSERT(object->type == PMIX_BYTE_OBJECT);
    size_t size = object->data.bo.size - 1;
    if (size && size <= capacity)
        memcpy(value, object->data.bo.bytes, size);
    free(object->data.bo.bytes);
    free(object);
    return size;
}

const struct hw_launcher hw_pmix = {
    .join = join, .leave = leave, .abort = abort_job, .put = put, .fence = fence, .get = get};
