/* Categories. Each variable and event type names its own, so the members are found by search. */
#include "base/settings.h"
#include "mpi/tool/tool.h"

static const struct {
    const char *name, *help;
} categories[CATEGORIES] = {
    [CATEGORY_ROOT] = {"hawser", "Everything that Hawser shows"},
    [SETTINGS] = {"settings", "The HAWSER_* environment variables"},
    [TRAFFIC] = {"traffic", "Messages, their queues and their paths"},
    [COLLECTIVES] = {"collectives", "Calls and time of each kind of collective"},
    [WAITING] = {"waiting", "Time in blocking calls"},
};

/* Gives the category of a thing by its index, or CATEGORIES past the last. */
typedef enum category category_finder(int index);

static enum category control_category(int index) {
    return (size_t)index < hw_setting_count ? SETTINGS : CATEGORIES;
}

static enum category variable_category(int index) {
    return variable_at(index) ? variable_at(index)->category : CATEGORIES;
}

static enum category parent_category(int index) {
    if (index == CATEGORY_ROOT)
        return NO_CATEGORY;
    return index < CATEGORIES ? CATEGORY_ROOT : CATEGORIES;
}

/* Lists as many as there is room for, and returns how many there are. */
static int list_members(int category, category_finder *find, int room, int indices[]) {
    int count = 0;
    for (int index = 0; find(index) != CATEGORIES; index++)
        if ((int)find(index) == category && count++ < room)
            indices[count - 1] = index;
    return count;
}

static int get_members(int category, category_finder *find, int room, int indices[]) {
    ENTER_TOOL();
    CHECK((unsigned)category < CATEGORIES, MPI_T_ERR_INVALID_INDEX);
    CHECK(room == 0 || (room > 0 && indices), MPI_T_ERR_INVALID);
    list_members(category, find, room, indices);
    return MPI_SUCCESS;
}

int PMPI_T_category_get_cvars(int category, int room, int indices[]) {
    return get_members(category, control_category, room, indices);
}

int PMPI_T_category_get_pvars(int category, int room, int indices[]) {
    return get_members(category, variable_category, room, indices);
}

int PMPI_T_category_get_events(int category, int room, int indices[]) {
    return get_members(category, event_category, room, indices);
}

int PMPI_T_category_get_categories(int category, int room, int indices[]) {
    return get_members(category, parent_category, room, indices);
}

static const char *category_name(int index) {
    return index < CATEGORIES ? categories[index].name : NULL;
}

int PMPI_T_category_get_num(int *count) {
    return count_names(category_name, count);
}

int PMPI_T_category_get_index(const char *name, int *index) {
    return find_name(category_name, name, index);
}

int PMPI_T_category_get_num_events(int category, int *count) {
    ENTER_TOOL();
    CHECK((unsigned)category < CATEGORIES, MPI_T_ERR_INVALID_INDEX);
    CHECK(count, MPI_T_ERR_INVALID);
    *count = list_members(category, event_category, 0, NULL);
    return MPI_SUCCESS;
}

int PMPI_T_category_get_info(int category, char *name, int *name_length, char *help,
                             int *help_length, int *controls, int *variables, int *children) {
    ENTER_TOOL();
    CHECK((unsigned)category < CATEGORIES, MPI_T_ERR_INVALID_INDEX);
    put_text(name, name_length, categories[category].name);
    put_text(help, help_length, categories[category].help);
    PUT(controls, list_members(category, control_category, 0, NULL));
    PUT(variables, list_members(category, variable_category, 0, NULL));
    PUT(children, list_members(category, parent_category, 0, NULL));
    return MPI_SUCCESS;
}

int PMPI_T_category_changed(int *update_number) {
    ENTER_TOOL();
    CHECK(update_number, MPI_T_ERR_INVALID);
    *update_number = 1; /* they never change */
    return MPI_SUCCESS;
}
