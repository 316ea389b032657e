#include "mpi/tool/tool.h"

#include "base/settings.h"
#include "core/core.h"
#include "mpi/object/info.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int users;
static struct hw_table handles;
static struct hw_list objects = HW_LIST_EMPTY(objects);

bool tool_lock(void) {
    pthread_mutex_lock(&mutex);
    return users > 0;
}

void tool_unlock(const bool *unused) {
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

void put_text(char *text, int *length, const char *value) {
    if (length)
        report_text(text, length, value);
}

void put_no_hints(MPI_Info *info) {
    PUT(info, info_hand_over(&(struct info){0}));
}

int count_names(name_lister *name_at, int *count) {
    ENTER_TOOL();
    CHECK(count, MPI_T_ERR_INVALID);
    *count = 0;
    while (name_at(*count))
        ++*count;
    return MPI_SUCCESS;
}

int find_name(name_lister *name_at, const char *name, int *index) {
    ENTER_TOOL();
    CHECK(name && index, MPI_T_ERR_INVALID);
    for (int i = 0; name_at(i); i++) {
        if (strcmp(name, name_at(i)) == 0) {
            *index = i;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

uint32_t tool_object_open(struct tool_object *object, enum tool_kind kind,
                          void (*close)(struct tool_object *object)) {
    *object = (struct tool_object){.kind = kind, .close = close};
    hw_list_append(&objects, &object->node);
    return object->id = hw_table_add(&handles, object);
}

void tool_object_close(struct tool_object *object) {
    hw_table_remove(&handles, object->id);
    hw_list_remove(&object->node);
    object->close(object);
}

void *tool_object_find(enum tool_kind kind, const void *handle) {
    struct tool_object *object = hw_table_find(&handles, ID_OF(handle));
    return object && object->kind == kind ? object : NULL;
}

int PMPI_T_init_thread(int required, int *provided) {
    CHECK(provided, MPI_T_ERR_INVALID);
    CHECK(thread_level_name(required), MPI_T_ERR_INVALID);
    hw_settings_load();
    /* A tool's thread may then read the lanes while the program's thread changes them. */
    if (required == MPI_THREAD_MULTIPLE)
        hw_core_allow_threads();
    if (!tool_lock())
        controls_prepare();
    users++;
    tool_unlock(NULL);
    *provided = required;
    return MPI_SUCCESS;
}

static int leave(void) {
    ENTER_TOOL();
    if (--users == 0)
        while (!hw_list_is_empty(&objects))
            tool_object_close(HW_CONTAINER_OF(objects.previous, struct tool_object, node));
    return MPI_SUCCESS;
}

int PMPI_T_finalize(void) {
    events_deliver();
    int error = leave();
    events_deliver(); /* frees the registrations that were left open */
    return error;
}
