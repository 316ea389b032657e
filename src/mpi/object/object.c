/* Handles, objects and their names. */
#include "mpi/comm/comm.h"
#include "mpi/object/attribute.h"
#include "mpi/rma/window.h"

#include <string.h>

struct hw_table handle_tables[KIND_COUNT];

/* Taken even in one thread, since info objects and error handlers are thread-safe even before
 * MPI_Init. */
static struct hw_lock tables_lock, names_lock;

/* Some programs make a datatype for each message, and only their own threads do. */
static bool needs_lock(enum kind kind) {
    return kind != KIND_DATATYPE || hw_threads_may_race();
}

static struct hw_table *lock_table(enum kind kind) {
    enum { GENERATIONS_APART = 5 }; /* so that a handle of one kind is no handle of another */
    if (needs_lock(kind))
        hw_lock_take(&tables_lock);
    handle_tables[kind].first_generation = kind * GENERATIONS_APART;
    return &handle_tables[kind];
}

static void unlock_table(enum kind kind) {
    if (needs_lock(kind))
        hw_lock_release(&tables_lock);
}

struct hw_table_slot *handle_reserve(enum kind kind) {
    struct hw_table_slot *slot = hw_table_reserve(lock_table(kind));
    unlock_table(kind);
    return slot;
}

uint32_t handle_add(enum kind kind, void *item) {
    return hw_table_fill(handle_reserve(kind), item);
}

void handle_remove(enum kind kind, uint32_t id) {
    hw_table_remove(lock_table(kind), id);
    unlock_table(kind);
}

void handle_place(enum kind kind, uint32_t id, void *item) {
    hw_table_place(lock_table(kind), id, item);
    unlock_table(kind);
}

void *handle_find_late(enum kind kind, uint32_t id) {
    return mpi_runs() ? FIND(kind, id) : NULL;
}

void object_create(struct object *object, enum kind kind) {
    object->kind = kind;
    atomic_init(&object->references, 1);
    object->id = handle_add(kind, object);
}

void object_predefine(struct object *object, enum kind kind, uint32_t id, const char *name) {
    *object = (struct object){.id = id, .kind = kind, .predefined = true, .name = name};
    handle_place(kind, id, object);
}

int object_retire(struct object *object) {
    TRY(attributes_delete_all(object));
    if (object->predefined)
        handle_place(object->kind, object->id, NULL);
    else
        handle_remove(object->kind, object->id);
    return MPI_SUCCESS;
}

void object_destroy(struct object *object) {
    attributes_forget_all(object);
    errhandler_release(object->errhandler);
    if (object->owns_name)
        free((char *)object->name);
}

int copy_text(char *target, const char *text, size_t capacity) {
    size_t length = strnlen(text, capacity - 1);
    memcpy(target, text, length);
    target[length] = '\0';
    return (int)length;
}

void report_text(char *target, int *length, const char *text) {
    if (target && *length > 0)
        copy_text(target, text, *length);
    *length = (int)strlen(text) + 1;
}

static int set_name(enum kind kind, uint32_t id, const char *name) {
    struct object *object = NEED(NULL, kind, id);
    REQUIRE_POINTER(object, name);
    int length = (int)strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    char *copy = hw_format("%.*s", length, name);
    hw_guard(&names_lock);
    if (object->owns_name)
        free((char *)object->name);
    object->name = copy;
    object->owns_name = true;
    hw_unguard(&names_lock);
    return MPI_SUCCESS;
}

/* Since MPI 4.1 a null handle has a name too. */
static int get_name(enum kind kind, uint32_t id, const char *null_name, char *name, int *length) {
    struct object null_object = {.name = null_name};
    struct object *object = null_name ? &null_object : NEED(NULL, kind, id);
    REQUIRE_POINTER(object, name);
    REQUIRE_POINTER(object, length);
    hw_guard(&names_lock);
    *length = copy_text(name, object->name ? object->name : "", MPI_MAX_OBJECT_NAME);
    hw_unguard(&names_lock);
    return MPI_SUCCESS;
}

int PMPI_Comm_set_name(MPI_Comm comm, const char *name) {
    TRY(set_name(KIND_COMM, ID_OF(comm), name));
    hw_team_set_name(NEED_COMM(comm)->team, name);
    return MPI_SUCCESS;
}

int PMPI_Type_set_name(MPI_Datatype type, const char *name) {
    return set_name(KIND_DATATYPE, ID_OF(type), name);
}

int PMPI_Win_set_name(MPI_Win win, const char *name) {
    TRY(set_name(KIND_WIN, ID_OF(win), name));
    hw_team_set_name(NEED_WINDOW(win)->comm->team, name);
    return MPI_SUCCESS;
}

int PMPI_Comm_get_name(MPI_Comm comm, char *name, int *length) {
    const char *null_name = comm == MPI_COMM_NULL ? "MPI_COMM_NULL" : NULL;
    return get_name(KIND_COMM, ID_OF(comm), null_name, name, length);
}

int PMPI_Type_get_name(MPI_Datatype type, char *name, int *length) {
    const char *null_name = type == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : NULL;
    return get_name(KIND_DATATYPE, ID_OF(type), null_name, name, length);
}

int PMPI_Win_get_name(MPI_Win win, char *name, int *length) {
    const char *null_name = win == MPI_WIN_NULL ? "MPI_WIN_NULL" : NULL;
    return get_name(KIND_WIN, ID_OF(win), null_name, name, length);
}
