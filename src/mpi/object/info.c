#include "mpi/object/info.h"

#include "base/settings.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_KEY = 255 }; /* MPI_MAX_INFO_KEY counts the terminator in only one of the ABIs */

static struct info environment_info;

/* The MPI_Info calls are thread-safe at every level, and before MPI_Init. */
static struct hw_lock lock;

static void predefine(void) {
    handle_place(KIND_INFO, ID_OF(MPI_INFO_ENV), &environment_info);
}

MODULE(.load = predefine)

static struct info_entry *find_entry(const struct info *info, const char *key) {
    for (size_t i = 0; info && i < info->count; i++)
        if (strcmp(info->entries[i].key, key) == 0)
            return &info->entries[i];
    return NULL;
}

const char *info_find(const struct info *info, const char *key) {
    const struct info_entry *entry = find_entry(info, key);
    return entry ? entry->value : NULL;
}

bool info_flag(const struct info *info, const char *key, bool otherwise) {
    const char *text = info_find(info, key);
    bool value;
    return text && hw_parse_switch(text, &value) ? value : otherwise;
}

int info_alignment(const void *on, const struct info *info, size_t *alignment) {
    const char *wish = info_find(info, "mpi_minimum_memory_alignment");
    *alignment = 0;
    REQUIRE(on, !wish || (hw_parse_size(wish, alignment) && __builtin_popcountl(*alignment) == 1),
            MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is \"%s\", which is no power of two",
            wish);
    return MPI_SUCCESS;
}

void info_set(struct info *info, const char *key, const char *value) {
    char *copy = hw_duplicate(value, strlen(value) + 1);
    struct info_entry *entry = find_entry(info, key);
    if (entry) {
        free(entry->value);
        entry->value = copy;
        return;
    }
    info->entries = hw_grow(info->entries, &info->capacity, info->count + 1, sizeof *entry);
    info->entries[info->count++] = (struct info_entry){hw_duplicate(key, strlen(key) + 1), copy};
}

void info_set_number(struct info *info, const char *key, long long value) {
    char text[32];
    snprintf(text, sizeof text, "%lld", value);
    info_set(info, key, text);
}

void info_merge(struct info *info, const struct info *from) {
    for (size_t i = 0; from && i < from->count; i++)
        info_set(info, from->entries[i].key, from->entries[i].value);
}

void info_merge_into_environment(const struct info *from) {
    hw_lock_take(&lock);
    info_merge(&environment_info, from);
    hw_lock_release(&lock);
}

void info_clear(struct info *info) {
    for (size_t i = 0; i < info->count; i++) {
        free(info->entries[i].key);
        free(info->entries[i].value);
    }
    free(info->entries);
    *info = (struct info){0};
}

MPI_Info info_hand_over(struct info *info) {
    uint32_t id = handle_add(KIND_INFO, hw_duplicate(info, sizeof *info));
    *info = (struct info){0};
    return HANDLE_OF(MPI_Info, id);
}

static int check_key(const char *key) {
    REQUIRE(NULL, key, MPI_ERR_INFO_KEY, "the key is NULL");
    size_t length = strnlen(key, LONGEST_KEY + 1);
    REQUIRE(NULL, length > 0, MPI_ERR_INFO_KEY, "the key is empty");
    REQUIRE(NULL, length <= LONGEST_KEY, MPI_ERR_INFO_KEY,
            "the key \"%.40s...\" has more than %d characters", key, LONGEST_KEY);
    return MPI_SUCCESS;
}

int PMPI_Info_create(MPI_Info *handle) {
    REQUIRE_POINTER(NULL, handle);
    *handle = info_hand_over(&(struct info){0});
    return MPI_SUCCESS;
}

int PMPI_Info_dup(MPI_Info handle, MPI_Info *copy_handle) {
    const struct info *info = NEED(NULL, KIND_INFO, handle);
    REQUIRE_POINTER(NULL, copy_handle);
    struct info copy = {0};
    hw_lock_take(&lock);
    info_merge(&copy, info);
    hw_lock_release(&lock);
    *copy_handle = info_hand_over(&copy);
    return MPI_SUCCESS;
}

int PMPI_Info_free(MPI_Info *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct info *info = NEED(NULL, KIND_INFO, *handle);
    REQUIRE(NULL, *handle != MPI_INFO_ENV, MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    handle_remove(KIND_INFO, ID_OF(*handle));
    info_clear(info);
    free(info);
    *handle = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

int PMPI_Info_set(MPI_Info handle, const char *key, const char *value) {
    struct info *info = NEED(NULL, KIND_INFO, handle);
    TRY(check_key(key));
    REQUIRE(NULL, value, MPI_ERR_INFO_VALUE, "the value of \"%s\" is NULL", key);
    REQUIRE(NULL, strnlen(value, MPI_MAX_INFO_VAL + 1) <= MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE,
            "the value of \"%s\" has more than %d characters", key, MPI_MAX_INFO_VAL);
    hw_lock_take(&lock);
    info_set(info, key, value);
    hw_lock_release(&lock);
    return MPI_SUCCESS;
}

int PMPI_Info_delete(MPI_Info handle, const char *key) {
    struct info *info = NEED(NULL, KIND_INFO, handle);
    TRY(check_key(key));
    hw_lock_take(&lock);
    struct info_entry *entry = find_entry(info, key);
    if (entry) {
        free(entry->key);
        free(entry->value);
        info->count--;
        memmove(entry, entry + 1, (size_t)(info->entries + info->count - entry) * sizeof *entry);
    }
    hw_lock_release(&lock);
    REQUIRE(NULL, entry, MPI_ERR_INFO_NOKEY, "the key \"%s\" is not set", key);
    return MPI_SUCCESS;
}

int PMPI_Info_get_string(MPI_Info handle, const char *key, int *length, char *value, int *flag) {
    const struct info *info = NEED(NULL, KIND_INFO, handle);
    TRY(check_key(key));
    REQUIRE_POINTER(NULL, length);
    REQUIRE_NOT_NEGATIVE(NULL, *length, MPI_ERR_ARG);
    REQUIRE_ARRAY(NULL, value, *length);
    REQUIRE_POINTER(NULL, flag);
    hw_lock_take(&lock);
    const char *text = info_find(info, key);
    if (text)
        report_text(value, length, text);
    hw_lock_release(&lock);
    *flag = text != NULL;
    return MPI_SUCCESS;
}

int PMPI_Info_get(MPI_Info handle, const char *key, int length, char *value, int *flag) {
    REQUIRE_NOT_NEGATIVE(NULL, length, MPI_ERR_ARG);
    int capacity = (int)hw_min(length, MPI_MAX_INFO_VAL) + 1;
    return PMPI_Info_get_string(handle, key, &capacity, value, flag);
}

int PMPI_Info_get_valuelen(MPI_Info handle, const char *key, int *length, int *flag) {
    REQUIRE_POINTER(NULL, length);
    int capacity = 0;
    TRY(PMPI_Info_get_string(handle, key, &capacity, NULL, flag));
    if (*flag)
        *length = capacity - 1;
    return MPI_SUCCESS;
}

int PMPI_Info_get_nkeys(MPI_Info handle, int *count) {
    const struct info *info = NEED(NULL, KIND_INFO, handle);
    REQUIRE_POINTER(NULL, count);
    hw_lock_take(&lock);
    *count = (int)info->count;
    hw_lock_release(&lock);
    return MPI_SUCCESS;
}

int PMPI_Info_get_nthkey(MPI_Info handle, int n, char *key) {
    const struct info *info = NEED(NULL, KIND_INFO, handle);
    REQUIRE_POINTER(NULL, key);
    hw_lock_take(&lock);
    size_t count = info->count;
    if ((size_t)n < count)
        copy_text(key, info->entries[n].key, LONGEST_KEY + 1);
    hw_lock_release(&lock);
    REQUIRE_BELOW(NULL, n, count, MPI_ERR_ARG);
    return MPI_SUCCESS;
}
