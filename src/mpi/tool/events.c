/* Events. The listener records them as they happen; callbacks run later, in a poll, with no lock
 * held and never two at once. So a callback of any safety level will do. */
#include "base/clock.h"
#include "core/core.h"
#include "mpi/object/info.h"
#include "mpi/tool/tool.h"

#include <string.h>

/* The index of a type is its hw_event. */
static const struct event_type {
    const char *name, *help;
    enum category category;
    enum enumeration elements;
    int count;
} types[] = {
    [HW_EVENT_EARLY_MESSAGE] = {"unexpected_message", "A message came before its receive", TRAFFIC,
                                ENUM_EARLY_MESSAGE, 3},
    [HW_EVENT_RENDEZVOUS] = {"rendezvous_send", "A send began to wait for its receive", TRAFFIC,
                             ENUM_RENDEZVOUS, 3},
    [HW_EVENT_PEER_PAUSED] = {"sender_paused",
                              "A process was told to hold its messages, since too many wait here",
                              TRAFFIC, ENUM_PEER_PAUSED, 2},
    [HW_EVENT_COLLECTIVE] = {"collective", "A blocking collective ended, or another one started",
                             COLLECTIVES, ENUM_COLLECTIVE, 3},
};

static const MPI_T_cb_safety levels[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                         MPI_T_CB_REQUIRE_THREAD_SAFE,
                                         MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};
enum { LEVELS = HW_COUNT_OF(levels) };

struct registration {
    struct tool_object object;
    struct hw_list node;
    enum hw_event event;
    uint64_t since, until; /* the second is set when its handle is freed */
    struct callback {
        MPI_T_event_cb_function *function;
        void *data;
    } callbacks[LEVELS];
    MPI_T_event_dropped_cb_function *on_dropped;
    MPI_T_event_free_cb_function *on_free;
    void *free_data;
};

/* Only whoever delivers removes one, so that it can let go of the mutex on its way. */
static struct hw_list registrations = HW_LIST_EMPTY(registrations);
static struct hw_lock delivery;
static atomic_bool has_freed, has_had_registrations;
static const struct record *_Atomic present; /* the one whose callbacks run now */

enum category event_category(int index) {
    return (size_t)index < HW_COUNT_OF(types) ? types[index].category : CATEGORIES;
}

static MPI_T_event_registration handle_of(const struct registration *registration) {
    return HANDLE_OF(MPI_T_event_registration, registration->object.id);
}

static struct callback least_demanding(const struct registration *registration) {
    for (int level = 0; level < LEVELS; level++)
        if (registration->callbacks[level].function)
            return registration->callbacks[level];
    return (struct callback){0};
}

/* Tells of one of the records or, with NULL, of how many were dropped. */
static void tell_all(const struct record *record, const struct records *records) {
    tool_lock();
    HW_LIST_EACH (node, &registrations) {
        struct registration *registration = HW_CONTAINER_OF(node, struct registration, node);
        struct registration seen = *registration;
        struct callback callback = least_demanding(registration);
        tool_unlock(NULL);
        MPI_Count dropped = record ? 0 : records->dropped[seen.event];
        if (dropped && seen.on_dropped)
            seen.on_dropped(dropped, handle_of(&seen), 0, MPI_T_CB_REQUIRE_NONE, callback.data);
        if (record && callback.function && record->event == seen.event &&
            record->time >= seen.since && record->time <= seen.until)
            callback.function((MPI_T_event_instance)record, handle_of(&seen), MPI_T_CB_REQUIRE_NONE,
                              callback.data);
        tool_lock();
    }
    tool_unlock(NULL);
}

/* Frees the registrations whose handles ended before `moment`. */
static void free_ended(uint64_t moment) {
    tool_lock();
    has_freed = false;
    HW_LIST_EACH (node, &registrations) {
        struct registration *registration = HW_CONTAINER_OF(node, struct registration, node);
        if (registration->until > moment) {
            has_freed = has_freed || registration->until != UINT64_MAX;
            continue;
        }
        hw_list_remove(node);
        tool_unlock(NULL);
        if (registration->on_free)
            registration->on_free(handle_of(registration), MPI_T_CB_REQUIRE_NONE,
                                  registration->free_data);
        free(registration);
        tool_lock();
    }
    tool_unlock(NULL);
}

bool events_deliver(void) {
    if ((!listener_has_records() && !has_freed) || !hw_lock_try(&delivery))
        return false;
    uint64_t moment = hw_now();
    struct records records = listener_take_records();
    for (size_t i = 0; i < records.count; i++) {
        present = &records.list[i];
        tell_all(&records.list[i], &records);
    }
    present = NULL;
    tell_all(NULL, &records);
    free(records.list);
    free_ended(moment);
    hw_lock_release(&delivery);
    return true;
}

static enum hw_progress deliver_in_poll(struct hw_task *task) {
    (void)task;
    return events_deliver() ? HW_ADVANCED : HW_IDLE;
}

static void join_polls(void) {
    static struct hw_task task = {.advance = deliver_in_poll};
    if (has_had_registrations && hw_core_is_running())
        hw_task_start(hw_lane(0), &task);
}

static void deliver_the_rest(void) {
    events_deliver();
}

MODULE(.start = join_polls, .stop = deliver_the_rest)

/* Types. */

static const char *event_name(int index) {
    return (size_t)index < HW_COUNT_OF(types) ? types[index].name : NULL;
}

int PMPI_T_event_get_num(int *count) {
    return count_names(event_name, count);
}

int PMPI_T_event_get_index(const char *name, int *index) {
    return find_name(event_name, name, index);
}

int PMPI_T_event_get_info(int index, char *name, int *name_length, int *verbosity,
                          MPI_Datatype datatypes[], MPI_Aint displacements[], int *count,
                          MPI_T_enum *enumeration, MPI_Info *info, char *help, int *help_length,
                          int *bind) {
    ENTER_TOOL();
    CHECK((size_t)index < HW_COUNT_OF(types), MPI_T_ERR_INVALID_INDEX);
    const struct event_type *type = &types[index];
    put_text(name, name_length, type->name);
    put_text(help, help_length, type->help);
    for (int i = 0; count && i < *count && i < type->count; i++) {
        if (datatypes)
            datatypes[i] = MPI_COUNT;
        if (displacements)
            displacements[i] = i * (MPI_Aint)sizeof(MPI_Count);
    }
    PUT(count, type->count);
    PUT(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    PUT(enumeration, HANDLE_OF(MPI_T_enum, type->elements));
    PUT(bind, MPI_T_BIND_NO_OBJECT);
    put_no_hints(info);
    return MPI_SUCCESS;
}

/* Registrations. They accept any hints, and use none. */

static void close_registration(struct tool_object *object) {
    struct registration *registration = (struct registration *)object;
    listener_count(1U << registration->event, true, -1);
    registration->until = hw_now();
    has_freed = true;
}

int PMPI_T_event_handle_alloc(int index, void *object, MPI_Info info,
                              MPI_T_event_registration *handle) {
    (void)object, (void)info;
    ENTER_TOOL();
    CHECK((size_t)index < HW_COUNT_OF(types), MPI_T_ERR_INVALID_INDEX);
    CHECK(handle, MPI_T_ERR_INVALID);
    struct registration *registration = hw_allocate(sizeof *registration);
    *registration = (struct registration){.event = index, .since = hw_now(), .until = UINT64_MAX};
    tool_object_open(&registration->object, REGISTRATION, close_registration);
    hw_list_append(&registrations, &registration->node);
    listener_count(1U << index, true, 1);
    has_had_registrations = true;
    join_polls();
    *handle = handle_of(registration);
    return MPI_SUCCESS;
}

static int end_handle(MPI_T_event_registration handle, void *data,
                      MPI_T_event_free_cb_function *on_free) {
    ENTER_TOOL();
    struct registration *registration = tool_object_find(REGISTRATION, handle);
    CHECK(registration, MPI_T_ERR_INVALID_HANDLE);
    registration->on_free = on_free;
    registration->free_data = data;
    tool_object_close(&registration->object);
    return MPI_SUCCESS;
}

int PMPI_T_event_handle_free(MPI_T_event_registration handle, void *data,
                             MPI_T_event_free_cb_function *on_free) {
    TRY(end_handle(handle, data, on_free));
    events_deliver();
    return MPI_SUCCESS;
}

/* LEVELS if it is none. */
static int level_of(MPI_T_cb_safety safety) {
    int level = 0;
    while (level < LEVELS && levels[level] != safety)
        level++;
    return level;
}

int PMPI_T_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                                   MPI_Info info, void *data, MPI_T_event_cb_function *function) {
    (void)info;
    ENTER_TOOL();
    struct registration *registration = tool_object_find(REGISTRATION, handle);
    CHECK(registration, MPI_T_ERR_INVALID_HANDLE);
    CHECK(level_of(safety) < LEVELS, MPI_T_ERR_INVALID);
    if (!least_demanding(registration).function)
        registration->since = hw_now();
    registration->callbacks[level_of(safety)] = (struct callback){function, data};
    return MPI_SUCCESS;
}

int PMPI_T_event_set_dropped_handler(MPI_T_event_registration handle,
                                     MPI_T_event_dropped_cb_function *function) {
    ENTER_TOOL();
    struct registration *registration = tool_object_find(REGISTRATION, handle);
    CHECK(registration, MPI_T_ERR_INVALID_HANDLE);
    registration->on_dropped = function;
    return MPI_SUCCESS;
}

int PMPI_T_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                                   MPI_Info info) {
    ENTER_TOOL();
    CHECK(tool_object_find(REGISTRATION, handle), MPI_T_ERR_INVALID_HANDLE);
    CHECK(level_of(safety) < LEVELS, MPI_T_ERR_INVALID);
    CHECK(info == MPI_INFO_NULL || FIND(KIND_INFO, info), MPI_T_ERR_INVALID);
    return MPI_SUCCESS;
}

int PMPI_T_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                                   MPI_Info *info) {
    TRY(PMPI_T_event_callback_set_info(handle, safety, MPI_INFO_NULL));
    CHECK(info, MPI_T_ERR_INVALID);
    put_no_hints(info);
    return MPI_SUCCESS;
}

int PMPI_T_event_handle_set_info(MPI_T_event_registration handle, MPI_Info info) {
    return PMPI_T_event_callback_set_info(handle, MPI_T_CB_REQUIRE_NONE, info);
}

int PMPI_T_event_handle_get_info(MPI_T_event_registration handle, MPI_Info *info) {
    return PMPI_T_event_callback_get_info(handle, MPI_T_CB_REQUIRE_NONE, info);
}

/* Instances, which last as long as their callback. */

static int check_instance(MPI_T_event_instance instance, const void *result) {
    ENTER_TOOL();
    CHECK(instance && (const struct record *)instance == present, MPI_T_ERR_INVALID_HANDLE);
    return result ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int PMPI_T_event_read(MPI_T_event_instance instance, int index, void *value) {
    TRY(check_instance(instance, value));
    const struct record *record = (const struct record *)instance;
    CHECK(index >= 0 && index < types[record->event].count, MPI_T_ERR_INVALID_INDEX);
    memcpy(value, &record->values[index], sizeof(MPI_Count));
    return MPI_SUCCESS;
}

int PMPI_T_event_copy(MPI_T_event_instance instance, void *values) {
    TRY(check_instance(instance, values));
    const struct record *record = (const struct record *)instance;
    memcpy(values, record->values, (size_t)types[record->event].count * sizeof(MPI_Count));
    return MPI_SUCCESS;
}

int PMPI_T_event_get_timestamp(MPI_T_event_instance instance, MPI_Count *timestamp) {
    TRY(check_instance(instance, timestamp));
    *timestamp = (MPI_Count)((const struct record *)instance)->time;
    return MPI_SUCCESS;
}

int PMPI_T_event_get_source(MPI_T_event_instance instance, int *source) {
    TRY(check_instance(instance, source));
    *source = 0;
    return MPI_SUCCESS;
}

/* The one source. */

int PMPI_T_source_get_num(int *count) {
    ENTER_TOOL();
    CHECK(count, MPI_T_ERR_INVALID);
    *count = 1;
    return MPI_SUCCESS;
}

int PMPI_T_source_get_info(int source, char *name, int *name_length, char *help, int *help_length,
                           MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                           MPI_Count *most_ticks, MPI_Info *info) {
    ENTER_TOOL();
    CHECK(source == 0, MPI_T_ERR_INVALID_INDEX);
    put_text(name, name_length, "process");
    put_text(help, help_length, "All threads of this process, by the host's monotonic clock");
    PUT(ordering, MPI_T_SOURCE_ORDERED);
    PUT(ticks_per_second, HW_SECOND);
    PUT(most_ticks, INT64_MAX);
    put_no_hints(info);
    return MPI_SUCCESS;
}

int PMPI_T_source_get_timestamp(int source, MPI_Count *timestamp) {
    ENTER_TOOL();
    CHECK(source == 0, MPI_T_ERR_INVALID_INDEX);
    CHECK(timestamp, MPI_T_ERR_INVALID);
    *timestamp = (MPI_Count)hw_now();
    return MPI_SUCCESS;
}
