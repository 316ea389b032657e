/* The tool information interface, MPI_T: a view of the settings, counters and events below.
 *
 *   tool.c          its life and its handles
 *   categories.c    categories of variables and events
 *   enumerations.c  names for values, and for the elements of events
 *   control.c       control variables, which are base/settings.def
 *   catalogue.c     which performance variables there are, and how each is sampled
 *   performance.c   their sessions and handles
 *   listener.c      what hears base/events.h, while some handle needs it
 *   events.c        event types, registrations and the calling of callbacks
 *
 * These calls return their error codes and raise none. One mutex covers all their state. */
#pragma once

#include "base/events.h"
#include "base/list.h"
#include "coll/coll.h"
#include "mpi/face.h"

#pragma GCC visibility push(hidden)

/* Takes the mutex, and says whether the interface is initialized. */
bool tool_lock(void);
void tool_unlock(const bool *unused);

#define CHECK(condition, error) \
    do {                        \
        if (!(condition))       \
            return error;       \
    } while (0)

/* Opens a call: holds the mutex until the function returns. */
#define ENTER_TOOL()                                                         \
    __attribute__((cleanup(tool_unlock))) bool is_initialized = tool_lock(); \
    CHECK(is_initialized, MPI_T_ERR_NOT_INITIALIZED)

/* The caller may pass NULL for any result of an inquiry. */
#define PUT(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
void put_text(char *text, int *length, const char *value);
void put_no_hints(MPI_Info *info);

/* The calls that end in _get_num and _get_index, for a list whose names end with NULL. */
typedef const char *name_lister(int index);
int count_names(name_lister *name_at, int *count);
int find_name(name_lister *name_at, const char *name, int *index);

/* The first member of whatever has a handle. */
struct tool_object {
    enum tool_kind { CONTROL_HANDLE, SESSION, PERFORMANCE_HANDLE, REGISTRATION } kind;
    uint32_t id;
    struct hw_list node;
    void (*close)(struct tool_object *object); /* frees what the last MPI_T_finalize finds open */
};

uint32_t tool_object_open(struct tool_object *object, enum tool_kind kind,
                          void (*close)(struct tool_object *object));
/* Ends the handle, and then calls `close`. */
void tool_object_close(struct tool_object *object);
/* NULL for a handle that is stale, garbage or of another kind. */
void *tool_object_find(enum tool_kind kind, const void *handle);

/* The items of each have the values 0, 1, 2... */
enum enumeration {
    ENUM_NONE,
    ENUM_SWITCH,
    ENUM_PATH,
    ENUM_EARLY_MESSAGE,
    ENUM_RENDEZVOUS,
    ENUM_PEER_PAUSED,
    ENUM_COLLECTIVE,
    ENUMERATIONS
};

/* Only the root has categories in it. */
enum category {
    NO_CATEGORY = -1,
    CATEGORY_ROOT,
    SETTINGS,
    TRAFFIC,
    COLLECTIVES,
    WAITING,
    CATEGORIES
};

/* control.c. Fixes which settings can be written; called by each first MPI_T_init_thread. */
void controls_prepare(void);

/* catalogue.c */
enum path { PATH_UNUSED, PATH_SELF, PATH_SHARED_MEMORY, PATH_NETWORK };

struct variable {
    const char *name, *help;
    int class;
    enum category category;
    MPI_Datatype datatype;
    enum enumeration enumeration;
    bool is_per_peer; /* bound to a communicator, with a value for each of its ranks */
    unsigned needs;   /* a bit for each event; with any, it is measured only while started */
    int64_t (*sample)(int which, int peer);
    int which; /* passed to `sample` */
};

/* NULL past the last. */
const struct variable *variable_at(int index);

/* listener.c. These take no mutex. */
extern struct measures {
    _Atomic int64_t waited, collective_calls[HW_COLL_KINDS], collective_time[HW_COLL_KINDS];
} measures;

/* Counts users of these events in (1) or out (-1). `queued` users want records of them. */
void listener_count(unsigned events, bool queued, int change);

/* The highest value of a counter while this is being watched. */
struct peak {
    struct hw_list node;
    int counter;
    _Atomic int64_t value;
};

void peak_raise(struct peak *peak, int64_t value);
void peak_watch(struct peak *peak);
void peak_unwatch(struct peak *peak);

struct record {
    enum hw_event event;
    uint64_t time;
    int64_t values[HW_EVENT_VALUES];
};

struct records {
    struct record *list; /* oldest first */
    size_t count, capacity;
    int64_t dropped[HW_EVENTS];
};

bool listener_has_records(void);
/* The caller frees the list. */
struct records listener_take_records(void);

/* events.c */
/* CATEGORIES past the last. */
enum category event_category(int index);
/* Runs the callbacks that are due. Not under the mutex. */
bool events_deliver(void);

#pragma GCC visibility pop
