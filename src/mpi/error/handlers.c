/* Error handlers, and the calling of them. */
#include "base/settings.h"
#include "mpi/face.h"

#include <strings.h>

/* MPI_Comm_get_errhandler must give the value that the user once had, so a handle outlives
 * MPI_Errhandler_free for as long as any object has the handler. */
struct errhandler {
    struct object object;
    atomic_long users_handles; /* those of its references that MPI_Errhandler_free may drop */
    enum kind serves;
    void (*function)(void); /* of the type that `serves` implies */
};

static struct errhandler errors_are_fatal, errors_abort, errors_return;

/* Threads may start sessions before anybody has asked for threads. So this lock is always taken,
 * and references are always counted atomically. It keeps a handler from being replaced and freed
 * while another thread takes a reference. */
static struct hw_lock lock;

static void predefine(void) {
    object_predefine(&errors_are_fatal.object, KIND_ERRHANDLER, ID_OF(MPI_ERRORS_ARE_FATAL),
                     "mpi_errors_are_fatal");
    object_predefine(&errors_abort.object, KIND_ERRHANDLER, ID_OF(MPI_ERRORS_ABORT),
                     "mpi_errors_abort");
    object_predefine(&errors_return.object, KIND_ERRHANDLER, ID_OF(MPI_ERRORS_RETURN),
                     "mpi_errors_return");
}

MODULE(.load = predefine)

/* That of the predefined communicators, and of errors before MPI_Init and after MPI_Finalize. */
static struct errhandler *initial_handler(void) {
    struct errhandler *const choices[] = {&errors_are_fatal, &errors_abort, &errors_return};
    hw_settings_load();
    for (size_t i = 0; i < HW_COUNT_OF(choices); i++)
        if (strcasecmp(hw_settings.initial_errhandler, choices[i]->object.name) == 0)
            return choices[i];
    hw_fatal("HAWSER_INITIAL_ERRHANDLER is \"%s\", but must be mpi_errors_are_fatal, "
             "mpi_errors_abort or mpi_errors_return",
             hw_settings.initial_errhandler);
}

const char *errhandler_initial_name(void) {
    return initial_handler()->object.name;
}

static void hold(struct errhandler *handler) {
    if (handler && !handler->object.predefined)
        handler->object.references++;
}

static struct errhandler *hold_handler_of(const struct object *object) {
    hw_lock_take(&lock);
    struct errhandler *handler = object ? object->errhandler : NULL;
    hold(handler);
    hw_lock_release(&lock);
    return handler ? handler : initial_handler();
}

void errhandler_release(struct errhandler *handler) {
    if (handler && !handler->object.predefined && --handler->object.references == 0) {
        handle_remove(KIND_ERRHANDLER, handler->object.id);
        free(handler); /* NOLINT(clang-analyzer-unix.Malloc): it is no predefined one */
    }
}

void errhandler_inherit(struct object *child, const struct object *parent) {
    child->errhandler = parent ? hold_handler_of(parent) : &errors_are_fatal;
}

/* Errors of no object belong to MPI_COMM_SELF since MPI 4.0, and to MPI_COMM_WORLD before. Programs
 * of both ages work if the first counts only once it has been given a handler. */
static const struct object *responsible_for(const struct object *on) {
    hw_lock_take(&lock);
    bool answers = on && (on->errhandler || on->id == ID_OF(MPI_COMM_SELF));
    if (!answers) {
        on = FIND(KIND_COMM, MPI_COMM_SELF);
        if (on && !on->errhandler)
            on = FIND(KIND_COMM, MPI_COMM_WORLD);
    }
    hw_lock_release(&lock);
    return on;
}

static void call_users_function(const struct errhandler *handler, uint32_t id, int *code) {
    if (handler->serves == KIND_FILE) {
        MPI_File file = HANDLE_OF(MPI_File, id);
        ((MPI_File_errhandler_function *)handler->function)(&file, code);
    } else { /* windows and sessions have handles of the same form */
        MPI_Comm comm = HANDLE_OF(MPI_Comm, id);
        ((MPI_Comm_errhandler_function *)handler->function)(&comm, code);
    }
}

int error_raise_last(const void *on, int code) {
    const struct object *object = responsible_for(on);
    struct errhandler *handler = hold_handler_of(object);
    if (object && handler->function) {
        call_users_function(handler, object->id, &code);
        errhandler_release(handler);
    } else if (handler != &errors_return) {
        char text[MPI_MAX_ERROR_STRING];
        if (error_describe(code, text) == 0)
            hw_fatal("%s: error code %d", current_call(), code);
        hw_fatal("%s", text);
    }
    return code;
}

int error_raise(const void *on, int code) {
    error_raise_last(on, code);
    return code;
}

int errhandler_set(struct object *object, MPI_Errhandler handle) {
    struct errhandler *handler = NEED(object, KIND_ERRHANDLER, handle);
    REQUIRE(object, !handler->function || handler->serves == object->kind, MPI_ERR_ARG,
            "the error handler was made for another kind of object");
    hold(handler);
    hw_lock_take(&lock);
    struct errhandler *former = object->errhandler;
    object->errhandler = handler;
    hw_lock_release(&lock);
    errhandler_release(former);
    return MPI_SUCCESS;
}

int errhandler_get(struct object *object, MPI_Errhandler *handle) {
    REQUIRE_POINTER(object, handle);
    struct errhandler *handler = hold_handler_of(object);
    atomic_fetch_add(&handler->users_handles, 1);
    *handle = HANDLE_OF(MPI_Errhandler, handler->object.id);
    return MPI_SUCCESS;
}

static int create(enum kind serves, void (*function)(void), MPI_Errhandler *handle) {
    REQUIRE_POINTER(NULL, function);
    REQUIRE_POINTER(NULL, handle);
    struct errhandler *handler = hw_allocate(sizeof *handler);
    *handler = (struct errhandler){.users_handles = 1, .serves = serves, .function = function};
    object_create(&handler->object, KIND_ERRHANDLER);
    *handle = HANDLE_OF(MPI_Errhandler, handler->object.id);
    return MPI_SUCCESS;
}

int PMPI_Errhandler_free(MPI_Errhandler *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct errhandler *handler = NEED(NULL, KIND_ERRHANDLER, *handle);
    if (!handler->object.predefined) {
        REQUIRE(NULL, handler->users_handles > 0, MPI_ERR_ERRHANDLER,
                "error handler %#x was already freed", ID_OF(*handle));
        atomic_fetch_sub(&handler->users_handles, 1);
        errhandler_release(handler);
    }
    *handle = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *function, MPI_Errhandler *handle) {
    return create(KIND_COMM, (void (*)(void))function, handle);
}

int PMPI_File_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *handle) {
    return create(KIND_FILE, (void (*)(void))function, handle);
}

int PMPI_Session_create_errhandler(MPI_Session_errhandler_function *function,
                                   MPI_Errhandler *handle) {
    return create(KIND_SESSION, (void (*)(void))function, handle);
}

int PMPI_Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *handle) {
    return create(KIND_WIN, (void (*)(void))function, handle);
}

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handle) {
    return errhandler_set(NEED(NULL, KIND_COMM, comm), handle);
}

int PMPI_Session_set_errhandler(MPI_Session session, MPI_Errhandler handle) {
    return errhandler_set(NEED(NULL, KIND_SESSION, session), handle);
}

int PMPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler handle) {
    return errhandler_set(NEED(NULL, KIND_WIN, win), handle);
}

int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handle) {
    return errhandler_get(NEED(NULL, KIND_COMM, comm), handle);
}

int PMPI_Session_get_errhandler(MPI_Session session, MPI_Errhandler *handle) {
    return errhandler_get(NEED(NULL, KIND_SESSION, session), handle);
}

int PMPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *handle) {
    return errhandler_get(NEED(NULL, KIND_WIN, win), handle);
}

int PMPI_Comm_call_errhandler(MPI_Comm comm, int code) {
    error_raise(NEED(NULL, KIND_COMM, comm), code);
    return MPI_SUCCESS;
}

int PMPI_Session_call_errhandler(MPI_Session session, int code) {
    error_raise(NEED(NULL, KIND_SESSION, session), code);
    return MPI_SUCCESS;
}

int PMPI_Win_call_errhandler(MPI_Win win, int code) {
    error_raise(NEED(NULL, KIND_WIN, win), code);
    return MPI_SUCCESS;
}

/* MPI 3.0 removed these. */
int PMPI_Errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *handle) {
    return PMPI_Comm_create_errhandler(function, handle);
}

int PMPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler handle) {
    return PMPI_Comm_set_errhandler(comm, handle);
}

int PMPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *handle) {
    return PMPI_Comm_get_errhandler(comm, handle);
}
