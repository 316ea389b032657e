/* Error codes and their texts.
 *
 * A code that Hawser makes is its class plus a serial number, under which its text is kept until
 * RECENT_ERRORS newer ones have been made. Users' classes and codes lie above MPI_ERR_LASTCODE. */
#include "base/backtrace.h"
#include "mpi/face.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    CLASS_LIMIT = 128,
    FIRST_SERIAL = 16, /* above the standard ABI's MPI_T classes */
    SERIAL_COUNT = (MPI_ERR_LASTCODE + 1) / CLASS_LIMIT - FIRST_SERIAL,
    RECENT_ERRORS = 112,
    FIRST_USER_CODE = MPI_ERR_LASTCODE + 1,
};

static const struct error_class {
    int value;
    const char *name, *meaning;
} classes[] = {
#define CLASS(name, meaning) {name, #name, meaning},
#include "mpi/error/classes.def"
#undef CLASS
};

static struct hw_lock lock;

static struct recent_error {
    int code;
    char text[MPI_MAX_ERROR_STRING];
} recent[RECENT_ERRORS];
static unsigned errors_made;

static struct user_code {
    int error_class; /* its own value for a class, and 0 once removed */
    int codes;       /* that a class has */
    char *text;
} * user_codes;
static size_t user_count, user_capacity;

int last_used_error_code = MPI_ERR_LASTCODE;

const char *current_call(void) {
    const char *name = strstr(hw_backtrace_call_symbol(), "MPI");
    return name ? name : "MPI";
}

static const struct error_class *predefined_class(int value) {
    for (size_t i = 0; i < HW_COUNT_OF(classes); i++)
        if (classes[i].value == value)
            return &classes[i];
    return NULL;
}

static int make_code(int error_class, const char *format, va_list arguments) {
    const struct error_class *known = predefined_class(error_class);
    if (!known || error_class >= CLASS_LIMIT)
        return error_class;
    struct recent_error error;
    char detail[sizeof error.text - 128];
    vsnprintf(detail, sizeof detail, format, arguments);
    snprintf(error.text, sizeof error.text, "%.60s: %s (%.40s)", current_call(), detail,
             known->name);

    hw_lock_take(&lock);
    int serial = FIRST_SERIAL + (int)(errors_made++ % SERIAL_COUNT);
    error.code = serial * CLASS_LIMIT + error_class;
    recent[serial % RECENT_ERRORS] = error;
    hw_lock_release(&lock);
    return error.code;
}

int error_code(int error_class, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = make_code(error_class, format, arguments);
    va_end(arguments);
    return code;
}

int error_report(const void *on, int error_class, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int code = make_code(error_class, format, arguments);
    va_end(arguments);
    return error_raise(on, code);
}

struct kind_facts {
    const char *noun;
    int error_class;
    uint32_t null_id;
    const char *null_name;
};

int error_report_handle(const void *on, enum kind kind, uint32_t id) {
#define NULL_HANDLE(name) ID_OF(name), #name
    const struct kind_facts kinds[] = {
        [KIND_COMM] = {"communicator", MPI_ERR_COMM, NULL_HANDLE(MPI_COMM_NULL)},
        [KIND_DATATYPE] = {"datatype", MPI_ERR_TYPE, NULL_HANDLE(MPI_DATATYPE_NULL)},
        [KIND_ERRHANDLER] = {"error handler", MPI_ERR_ERRHANDLER, NULL_HANDLE(MPI_ERRHANDLER_NULL)},
        [KIND_FILE] = {"file", MPI_ERR_FILE, NULL_HANDLE(MPI_FILE_NULL)},
        [KIND_GROUP] = {"group", MPI_ERR_GROUP, NULL_HANDLE(MPI_GROUP_NULL)},
        [KIND_INFO] = {"info object", MPI_ERR_INFO, NULL_HANDLE(MPI_INFO_NULL)},
        [KIND_KEYVAL] = {"attribute key", MPI_ERR_KEYVAL, NULL_HANDLE(MPI_KEYVAL_INVALID)},
        [KIND_MESSAGE] = {"message", MPI_ERR_REQUEST, NULL_HANDLE(MPI_MESSAGE_NULL)},
        [KIND_OP] = {"operation", MPI_ERR_OP, NULL_HANDLE(MPI_OP_NULL)},
        [KIND_REQUEST] = {"request", MPI_ERR_REQUEST, NULL_HANDLE(MPI_REQUEST_NULL)},
        [KIND_SESSION] = {"session", MPI_ERR_SESSION, NULL_HANDLE(MPI_SESSION_NULL)},
        [KIND_WIN] = {"window", MPI_ERR_WIN, NULL_HANDLE(MPI_WIN_NULL)},
    };
#undef NULL_HANDLE
    const struct kind_facts *its = &kinds[kind];
    if (id == its->null_id)
        return FAIL(on, its->error_class, "the %s is %s", its->noun, its->null_name);
    bool of_world = id == ID_OF(MPI_COMM_WORLD) || id == ID_OF(MPI_COMM_SELF);
    if (kind == KIND_COMM && why_no_world() && (of_world || !mpi_runs()))
        return FAIL(on, MPI_ERR_OTHER, "%s", why_no_world());
    return FAIL(on, its->error_class, "%#x is no %s: it was freed, or never made", id, its->noun);
}

/* The caller holds the lock. */
static struct user_code *find_user_code(int code) {
    if (code < FIRST_USER_CODE || (size_t)(code - FIRST_USER_CODE) >= user_count)
        return NULL;
    struct user_code *found = &user_codes[code - FIRST_USER_CODE];
    return found->error_class ? found : NULL;
}

int error_class_of(int code) {
    if (code < FIRST_USER_CODE) {
        int error_class = code >= FIRST_SERIAL * CLASS_LIMIT ? code % CLASS_LIMIT : code;
        return predefined_class(error_class) ? error_class : -1;
    }
    hw_lock_take(&lock);
    struct user_code *found = find_user_code(code);
    int error_class = found ? found->error_class : -1;
    hw_lock_release(&lock);
    return error_class;
}

int error_describe(int code, char *text) {
    const struct error_class *known = predefined_class(error_class_of(code));
    hw_lock_take(&lock);
    const struct user_code *users = find_user_code(code);
    const struct recent_error *error = &recent[(unsigned)code / CLASS_LIMIT % RECENT_ERRORS];
    if (users)
        copy_text(text, users->text ? users->text : "", MPI_MAX_ERROR_STRING);
    else if (code != MPI_SUCCESS && error->code == code)
        copy_text(text, error->text, MPI_MAX_ERROR_STRING);
    else if (known)
        snprintf(text, MPI_MAX_ERROR_STRING, "%s (%s)", known->meaning, known->name);
    else
        snprintf(text, MPI_MAX_ERROR_STRING, "unknown error code %d", code);
    hw_lock_release(&lock);
    return (int)strlen(text);
}

int PMPI_Error_class(int code, int *error_class) {
    REQUIRE_POINTER(NULL, error_class);
    int found = error_class_of(code);
    REQUIRE(NULL, found >= 0, MPI_ERR_ARG, "%d is no error code", code);
    *error_class = found;
    return MPI_SUCCESS;
}

int PMPI_Error_string(int code, char *text, int *length) {
    REQUIRE_POINTER(NULL, text);
    REQUIRE_POINTER(NULL, length);
    *length = error_describe(code, text);
    return MPI_SUCCESS;
}

/* The caller holds the lock. */
static void update_last_used_code(void) {
    while (user_count > 0 && !user_codes[user_count - 1].error_class)
        user_count--;
    int code = MPI_ERR_LASTCODE + (int)user_count;
    while (code > MPI_ERR_LASTCODE && user_codes[code - FIRST_USER_CODE].error_class != code)
        code--;
    last_used_error_code = code;
}

/* Class 0 makes a new class. */
static int add_user_code(int error_class) {
    hw_lock_take(&lock);
    int code = FIRST_USER_CODE + (int)user_count;
    user_codes = hw_grow(user_codes, &user_capacity, user_count + 1, sizeof *user_codes);
    user_codes[user_count++] = (struct user_code){.error_class = error_class ? error_class : code};
    struct user_code *parent = find_user_code(error_class);
    if (parent)
        parent->codes++;
    if (!error_class)
        last_used_error_code = code;
    hw_lock_release(&lock);
    return code;
}

int PMPI_Add_error_class(int *error_class) {
    REQUIRE_POINTER(NULL, error_class);
    *error_class = add_user_code(0);
    return MPI_SUCCESS;
}

int PMPI_Add_error_code(int error_class, int *code) {
    REQUIRE_POINTER(NULL, code);
    REQUIRE(NULL, error_class > 0 && error_class_of(error_class) == error_class, MPI_ERR_ARG,
            "%d is no error class", error_class);
    *code = add_user_code(error_class);
    return MPI_SUCCESS;
}

/* Sets or, with NULL, removes the text. Returns what stands against that, or NULL. */
static const char *replace_text(int code, const char *text) {
    const char *obstacle = NULL;
    hw_lock_take(&lock);
    struct user_code *found = find_user_code(code);
    if (!found) {
        obstacle = "is no code or class that the program added";
    } else if (!text && !found->text) {
        obstacle = "has no string";
    } else {
        free(found->text);
        found->text = text ? hw_format("%s", text) : NULL;
    }
    hw_lock_release(&lock);
    return obstacle;
}

int PMPI_Add_error_string(int code, const char *text) {
    REQUIRE_POINTER(NULL, text);
    const char *obstacle = replace_text(code, text);
    return obstacle ? FAIL(NULL, MPI_ERR_ARG, "%d %s", code, obstacle) : MPI_SUCCESS;
}

int PMPI_Remove_error_string(int code) {
    const char *obstacle = replace_text(code, NULL);
    return obstacle ? FAIL(NULL, MPI_ERR_ARG, "%d %s", code, obstacle) : MPI_SUCCESS;
}

static int remove_user_code(int code, bool is_class) {
    const char *obstacle = NULL;
    hw_lock_take(&lock);
    struct user_code *found = find_user_code(code);
    if (!found || (found->error_class == code) != is_class) {
        obstacle =
            is_class ? "is no class that the program added" : "is no code that the program added";
    } else if (found->text || found->codes) {
        obstacle = found->text ? "still has a string" : "still has codes";
    } else {
        struct user_code *parent = is_class ? NULL : find_user_code(found->error_class);
        if (parent)
            parent->codes--;
        found->error_class = 0;
        update_last_used_code();
    }
    hw_lock_release(&lock);
    return obstacle ? FAIL(NULL, MPI_ERR_ARG, "%d %s", code, obstacle) : MPI_SUCCESS;
}

int PMPI_Remove_error_code(int code) {
    return remove_user_code(code, false);
}

int PMPI_Remove_error_class(int error_class) {
    return remove_user_code(error_class, true);
}
