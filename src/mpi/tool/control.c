/* Control variables: every setting, under the name of its environment variable. */
#include "base/settings.h"
#include "mpi/tool/tool.h"

#include <string.h>

enum { TEXT_ROOM = 256 };

struct control {
    struct tool_object object;
    const struct hw_setting *setting;
    int count;
};

/* Most settings can be written only before the core starts. But a variable's scope may not change,
 * so it tells whether that was still to come at the first MPI_T_init_thread. */
static bool came_before_start;

static bool core_has_started(void) {
    return hw_lane_if_open(0);
}

void controls_prepare(void) {
    came_before_start = !core_has_started();
}

/* These are read anew at each use, and ranks need not agree on them. */
static bool is_live(const struct hw_setting *setting) {
    return setting->value == &hw_settings.eager_limit ||
           setting->value == &hw_settings.spin_microseconds;
}

static int scope_of(const struct hw_setting *setting) {
    if (is_live(setting))
        return MPI_T_SCOPE_LOCAL;
    return came_before_start ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_READONLY;
}

static const char *control_name(int index) {
    return (size_t)index < hw_setting_count ? hw_setting_list[index].name : NULL;
}

int PMPI_T_cvar_get_num(int *count) {
    return count_names(control_name, count);
}

int PMPI_T_cvar_get_index(const char *name, int *index) {
    return find_name(control_name, name, index);
}

int PMPI_T_cvar_get_info(int index, char *name, int *name_length, int *verbosity,
                         MPI_Datatype *datatype, MPI_T_enum *enumeration, char *help,
                         int *help_length, int *bind, int *scope) {
    ENTER_TOOL();
    CHECK((size_t)index < hw_setting_count, MPI_T_ERR_INVALID_INDEX);
    const struct hw_setting *setting = &hw_setting_list[index];
    const MPI_Datatype datatypes[] = {[HW_SETTING_SWITCH] = MPI_INT,
                                      [HW_SETTING_COUNT] = MPI_INT,
                                      [HW_SETTING_SIZE] = MPI_UNSIGNED_LONG,
                                      [HW_SETTING_TEXT] = MPI_CHAR};
    put_text(name, name_length, setting->name);
    put_text(help, help_length, setting->help);
    PUT(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
    PUT(datatype, datatypes[setting->kind]);
    PUT(enumeration,
        HANDLE_OF(MPI_T_enum, setting->kind == HW_SETTING_SWITCH ? ENUM_SWITCH : ENUM_NONE));
    PUT(bind, MPI_T_BIND_NO_OBJECT);
    PUT(scope, scope_of(setting));
    return MPI_SUCCESS;
}

static void close_control(struct tool_object *object) {
    free(object);
}

int PMPI_T_cvar_handle_alloc(int index, void *object, MPI_T_cvar_handle *handle, int *count) {
    (void)object;
    ENTER_TOOL();
    CHECK((size_t)index < hw_setting_count, MPI_T_ERR_INVALID_INDEX);
    CHECK(handle && count, MPI_T_ERR_INVALID);
    struct control *control = hw_allocate(sizeof *control);
    control->setting = &hw_setting_list[index];
    control->count = 1;
    if (control->setting->kind == HW_SETTING_TEXT)
        control->count = (int)hw_max(TEXT_ROOM, strlen(*(char **)control->setting->value) + 1);
    *count = control->count;
    *handle = HANDLE_OF(MPI_T_cvar_handle,
                        tool_object_open(&control->object, CONTROL_HANDLE, close_control));
    return MPI_SUCCESS;
}

int PMPI_T_cvar_handle_free(MPI_T_cvar_handle *handle) {
    ENTER_TOOL();
    CHECK(handle, MPI_T_ERR_INVALID);
    struct control *control = tool_object_find(CONTROL_HANDLE, *handle);
    CHECK(control, MPI_T_ERR_INVALID_HANDLE);
    tool_object_close(&control->object);
    *handle = MPI_T_CVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

int PMPI_T_cvar_read(MPI_T_cvar_handle handle, void *result) {
    ENTER_TOOL();
    const struct control *control = tool_object_find(CONTROL_HANDLE, handle);
    CHECK(control, MPI_T_ERR_INVALID_HANDLE);
    CHECK(result, MPI_T_ERR_INVALID);
    const void *value = control->setting->value;
    switch (control->setting->kind) {
    case HW_SETTING_SWITCH:
        *(int *)result = *(const bool *)value;
        break;
    case HW_SETTING_COUNT:
        *(int *)result = *(const int *)value;
        break;
    case HW_SETTING_SIZE:
        *(unsigned long *)result = *(const size_t *)value;
        break;
    case HW_SETTING_TEXT:
        copy_text(result, *(char *const *)value, (size_t)control->count);
        break;
    }
    return MPI_SUCCESS;
}

int PMPI_T_cvar_write(MPI_T_cvar_handle handle, const void *wanted) {
    ENTER_TOOL();
    const struct control *control = tool_object_find(CONTROL_HANDLE, handle);
    CHECK(control, MPI_T_ERR_INVALID_HANDLE);
    CHECK(wanted, MPI_T_ERR_INVALID);
    CHECK(is_live(control->setting) || !core_has_started(), MPI_T_ERR_CVAR_SET_NEVER);
    void *value = control->setting->value;
    switch (control->setting->kind) {
    case HW_SETTING_SWITCH:
        CHECK(*(const unsigned *)wanted <= 1, MPI_T_ERR_INVALID);
        *(bool *)value = *(const int *)wanted;
        break;
    case HW_SETTING_COUNT:
        CHECK(*(const int *)wanted >= 0, MPI_T_ERR_INVALID);
        *(int *)value = *(const int *)wanted;
        break;
    case HW_SETTING_SIZE:
        *(size_t *)value = *(const unsigned long *)wanted;
        break;
    case HW_SETTING_TEXT:
        CHECK(strnlen(wanted, (size_t)control->count) < (size_t)control->count, MPI_T_ERR_INVALID);
        free(*(char **)value);
        *(char **)value = hw_format("%s", (const char *)wanted);
        break;
    }
    return MPI_SUCCESS;
}
