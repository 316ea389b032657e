/* Sessions and handles of performance variables. What they measure is shared and never reset, so a
 * handle keeps differences, and no tool disturbs another. */
#include "base/clock.h"
#include "core/route.h"
#include "mpi/comm/comm.h"
#include "mpi/tool/tool.h"

#include <math.h>

struct tool_session {
    struct tool_object object;
    struct hw_list meters;
};

/* What a handle stands for. */
struct meter {
    struct tool_object object;
    struct tool_session *session;
    struct hw_list sibling;
    const struct variable *variable;
    bool is_started;
    struct peak peak; /* of a high-water mark, which has one element */
    int count;
    struct element {
        int peer;
        int64_t offset; /* the value, less the present sample while started */
    } elements[];
};

static bool is_peak(const struct variable *variable) {
    return variable->class == MPI_T_PVAR_CLASS_HIGHWATERMARK;
}

static bool is_read_only(const struct variable *variable) {
    return variable->class == MPI_T_PVAR_CLASS_LEVEL || variable->class == MPI_T_PVAR_CLASS_STATE;
}

static bool is_continuous(const struct variable *variable) {
    return !variable->needs;
}

static int64_t sample(const struct meter *meter, int i) {
    return meter->variable->sample(meter->variable->which, meter->elements[i].peer);
}

static void raise_peak(struct meter *meter) {
    peak_raise(&meter->peak, sample(meter, 0));
}

static void store(MPI_Datatype datatype, void *values, int i, int64_t value) {
    if (datatype == MPI_DOUBLE)
        ((double *)values)[i] = (double)value / HW_SECOND;
    else if (datatype == MPI_UNSIGNED_LONG_LONG)
        ((unsigned long long *)values)[i] = (unsigned long long)value;
    else
        ((int *)values)[i] = (int)value;
}

/* Negative for a value that a handle cannot hold. */
static int64_t load(MPI_Datatype datatype, const void *values, int i) {
    if (datatype != MPI_DOUBLE)
        return (int64_t)((const unsigned long long *)values)[i];
    double seconds = ((const double *)values)[i];
    bool fits = isgreaterequal(seconds, 0) && isless(seconds, (double)(INT64_MAX / HW_SECOND));
    return fits ? llround(seconds * HW_SECOND) : -1;
}

/* Reads the values into `old`, unless that is NULL. If it `replaces` them, they become those of
 * `given`, or with NULL what they were at the start. */
static void exchange(struct meter *meter, void *old, bool replaces, const void *given) {
    const struct variable *variable = meter->variable;
    for (int i = 0; i < meter->count; i++) {
        int64_t value, wanted = given ? load(variable->datatype, given, i) : 0;
        if (is_peak(variable)) {
            value = replaces ? atomic_exchange(&meter->peak.value, wanted) : meter->peak.value;
            if (replaces && (meter->is_started || !given))
                raise_peak(meter);
        } else {
            int64_t now = meter->is_started ? sample(meter, i) : 0;
            value = (int64_t)((uint64_t)meter->elements[i].offset + (uint64_t)now);
            if (replaces)
                meter->elements[i].offset = (int64_t)((uint64_t)wanted - (uint64_t)now);
        }
        /* A difference of two counters may dip for a moment, if they move one after the other. */
        if (old)
            store(variable->datatype, old, i, value < 0 ? 0 : value);
    }
}

static void set_started(struct meter *meter, bool is_started) {
    if (meter->is_started == is_started)
        return;
    meter->is_started = is_started;
    listener_count(meter->variable->needs, false, is_started ? 1 : -1);
    if (is_peak(meter->variable) && is_started) {
        peak_watch(&meter->peak);
        raise_peak(meter);
    } else if (is_peak(meter->variable)) {
        peak_unwatch(&meter->peak);
    } else if (!is_read_only(meter->variable)) {
        for (int i = 0; i < meter->count; i++)
            meter->elements[i].offset += is_started ? -sample(meter, i) : sample(meter, i);
    }
}

static const char *variable_name(int index) {
    return variable_at(index) ? variable_at(index)->name : NULL;
}

int PMPI_T_pvar_get_num(int *count) {
    return count_names(variable_name, count);
}

int PMPI_T_pvar_get_index(const char *name, int class, int *index) {
    int found;
    TRY(find_name(variable_name, name, &found));
    CHECK(index, MPI_T_ERR_INVALID);
    CHECK(variable_at(found)->class == class, MPI_T_ERR_INVALID_NAME);
    *index = found;
    return MPI_SUCCESS;
}

int PMPI_T_pvar_get_info(int index, char *name, int *name_length, int *verbosity, int *class,
                         MPI_Datatype *datatype, MPI_T_enum *enumeration, char *help,
                         int *help_length, int *bind, int *read_only, int *continuous,
                         int *atomic) {
    ENTER_TOOL();
    const struct variable *variable = variable_at(index);
    CHECK(variable, MPI_T_ERR_INVALID_INDEX);
    put_text(name, name_length, variable->name);
    put_text(help, help_length, variable->help);
    PUT(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    PUT(class, variable->class);
    PUT(datatype, variable->datatype);
    PUT(enumeration, HANDLE_OF(MPI_T_enum, variable->enumeration));
    PUT(bind, variable->is_per_peer ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
    PUT(read_only, is_read_only(variable));
    PUT(continuous, is_continuous(variable));
    PUT(atomic, !is_read_only(variable));
    return MPI_SUCCESS;
}

static void close_session(struct tool_object *object) {
    struct tool_session *session = (struct tool_session *)object;
    HW_LIST_EACH (node, &session->meters)
        tool_object_close(&HW_CONTAINER_OF(node, struct meter, sibling)->object);
    free(session);
}

int PMPI_T_pvar_session_create(MPI_T_pvar_session *handle) {
    ENTER_TOOL();
    CHECK(handle, MPI_T_ERR_INVALID);
    struct tool_session *session = hw_allocate(sizeof *session);
    hw_list_init(&session->meters);
    *handle =
        HANDLE_OF(MPI_T_pvar_session, tool_object_open(&session->object, SESSION, close_session));
    return MPI_SUCCESS;
}

int PMPI_T_pvar_session_free(MPI_T_pvar_session *handle) {
    ENTER_TOOL();
    CHECK(handle, MPI_T_ERR_INVALID);
    struct tool_session *session = tool_object_find(SESSION, *handle);
    CHECK(session, MPI_T_ERR_INVALID_SESSION);
    tool_object_close(&session->object);
    *handle = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

static void close_meter(struct tool_object *object) {
    struct meter *meter = (struct meter *)object;
    set_started(meter, false);
    hw_list_remove(&meter->sibling);
    free(meter);
}

int PMPI_T_pvar_handle_alloc(MPI_T_pvar_session session_handle, int index, void *object,
                             MPI_T_pvar_handle *handle, int *count) {
    ENTER_TOOL();
    struct tool_session *session = tool_object_find(SESSION, session_handle);
    CHECK(session, MPI_T_ERR_INVALID_SESSION);
    const struct variable *variable = variable_at(index);
    CHECK(variable, MPI_T_ERR_INVALID_INDEX);
    CHECK(handle && count, MPI_T_ERR_INVALID);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    *count = 0;
    const struct comm *comm =
        variable->is_per_peer && object ? FIND(KIND_COMM, *(MPI_Comm *)object) : NULL;
    CHECK(comm || !variable->is_per_peer, MPI_T_ERR_INVALID);

    *count = comm ? comm->team->size : 1;
    struct meter *meter =
        hw_allocate_zeroed(1, sizeof *meter + (size_t)*count * sizeof(struct element));
    meter->session = session;
    meter->variable = variable;
    meter->peak.counter = variable->which;
    meter->count = *count;
    for (int i = 0; i < *count; i++)
        meter->elements[i].peer = comm ? hw_team_peer(comm->team, i) : HW_ALL_PEERS;
    if (is_peak(variable))
        raise_peak(meter);
    set_started(meter, is_continuous(variable));
    hw_list_append(&session->meters, &meter->sibling);
    *handle = HANDLE_OF(MPI_T_pvar_handle,
                        tool_object_open(&meter->object, PERFORMANCE_HANDLE, close_meter));
    return MPI_SUCCESS;
}

static int find_meter(MPI_T_pvar_session session_handle, MPI_T_pvar_handle handle,
                      struct meter **meter) {
    const struct tool_session *session = tool_object_find(SESSION, session_handle);
    CHECK(session, MPI_T_ERR_INVALID_SESSION);
    *meter = tool_object_find(PERFORMANCE_HANDLE, handle);
    return *meter && (*meter)->session == session ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int PMPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle) {
    ENTER_TOOL();
    CHECK(handle, MPI_T_ERR_INVALID);
    struct meter *meter;
    TRY(find_meter(session, *handle, &meter));
    tool_object_close(&meter->object);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

enum action { START, STOP, RESET };

static int act(struct meter *meter, enum action action) {
    if (action == RESET) {
        CHECK(!is_read_only(meter->variable), MPI_T_ERR_PVAR_NO_WRITE);
        exchange(meter, NULL, true, NULL);
    } else {
        CHECK(!is_continuous(meter->variable), MPI_T_ERR_PVAR_NO_STARTSTOP);
        set_started(meter, action == START);
    }
    return MPI_SUCCESS;
}

/* MPI_T_PVAR_ALL_HANDLES passes over those that the action does not suit. */
static int act_on(MPI_T_pvar_session session_handle, MPI_T_pvar_handle handle, enum action action) {
    ENTER_TOOL();
    struct tool_session *session = tool_object_find(SESSION, session_handle);
    if (session && handle == MPI_T_PVAR_ALL_HANDLES) {
        HW_LIST_EACH (node, &session->meters)
            act(HW_CONTAINER_OF(node, struct meter, sibling), action);
        return MPI_SUCCESS;
    }
    struct meter *meter;
    TRY(find_meter(session_handle, handle, &meter));
    return act(meter, action);
}

int PMPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return act_on(session, handle, START);
}

int PMPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return act_on(session, handle, STOP);
}

int PMPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    return act_on(session, handle, RESET);
}

static int access_values(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *old,
                         bool replaces, const void *given) {
    ENTER_TOOL();
    struct meter *meter;
    TRY(find_meter(session, handle, &meter));
    CHECK(old || given, MPI_T_ERR_INVALID);
    CHECK(!replaces || !is_read_only(meter->variable), MPI_T_ERR_PVAR_NO_WRITE);
    for (int i = 0; given && i < meter->count; i++)
        CHECK(load(meter->variable->datatype, given, i) >= 0, MPI_T_ERR_INVALID);
    exchange(meter, old, replaces, given);
    return MPI_SUCCESS;
}

int PMPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *values) {
    return access_values(session, handle, values, false, NULL);
}

int PMPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *values) {
    return access_values(session, handle, values, true, NULL);
}

int PMPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *values) {
    return access_values(session, handle, NULL, true, values);
}
