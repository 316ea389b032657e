/* The list of representations, and the conversion of data. */
#include "mpi/io/representation.h"

#include "mpi/io/file.h"

#include <string.h>

static const struct representation predefined[] = {
    {.name = "native", .form = AS_IN_MEMORY, .next = &predefined[1]},
    {.name = "internal", .form = AS_IN_MEMORY, .next = &predefined[2]},
    {.name = "external32", .form = EXTERNAL32},
};

/* The list only grows, at its head. */
static const struct representation *_Atomic newest = predefined;
static struct hw_lock registering;

const struct representation *representation_find(const char *name) {
    const struct representation *found = newest;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    return found;
}

static int add(const char *datarep, struct representation users) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(&no_file, datarep);
    REQUIRE(&no_file, datarep[0] && strlen(datarep) <= MPI_MAX_DATAREP_STRING, MPI_ERR_ARG,
            "datarep has %zu characters, but must have 1 to %d", strlen(datarep),
            MPI_MAX_DATAREP_STRING);
    REQUIRE(&no_file, users.extent, MPI_ERR_ARG, "dtype_file_extent_fn is NULL");
    copy_text(users.name, datarep, sizeof users.name);
    users.form = USERS;
    hw_guard(&registering);
    bool is_new = !representation_find(datarep);
    users.next = newest;
    if (is_new)
        newest = hw_duplicate(&users, sizeof users);
    hw_unguard(&registering);
    REQUIRE(&no_file, is_new, MPI_ERR_DUP_DATAREP, "\"%s\" is already defined", datarep);
    return MPI_SUCCESS;
}

int PMPI_Register_datarep(const char *datarep, MPI_Datarep_conversion_function *read,
                          MPI_Datarep_conversion_function *write,
                          MPI_Datarep_extent_function *extent, void *state) {
    return add(datarep,
               (struct representation){.convert = {read, write}, .extent = extent, .state = state});
}

int PMPI_Register_datarep_c(const char *datarep, MPI_Datarep_conversion_function_c *read,
                            MPI_Datarep_conversion_function_c *write,
                            MPI_Datarep_extent_function *extent, void *state) {
    return add(datarep, (struct representation){
                            .convert_large = {read, write}, .extent = extent, .state = state});
}

/* SIZE_MAX if a user's function fails. */
static size_t stored_size(const struct representation *representation,
                          const struct datatype *type) {
    if (representation->form != USERS || type->size == 0)
        return representation->form == EXTERNAL32 ? type->external_size : type->size;
    if (type->field_count == 0) {
        MPI_Aint extent = 0;
        int error = representation->extent(datatype_handle(type), &extent, representation->state);
        return error || extent <= 0 ? SIZE_MAX : (size_t)extent;
    }
    size_t sum = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        size_t size = stored_size(representation, type->fields[i].type);
        if (size == SIZE_MAX || __builtin_mul_overflow(size, type->fields[i].count, &size) ||
            __builtin_add_overflow(sum, size, &sum))
            return SIZE_MAX;
    }
    return sum;
}

int representation_size(const void *on, const struct representation *representation,
                        const struct datatype *type, size_t *size) {
    *size = stored_size(representation, type);
    REQUIRE(on, *size <= PTRDIFF_MAX, MPI_ERR_CONVERSION,
            "the extent function of \"%s\" failed, or gave no positive extent",
            representation->name);
    return MPI_SUCCESS;
}

/* The start of a stream of items, in three measures. */
struct prefix {
    size_t stored, in_memory, elements;
};

/* Adds as many of `count` items as keep within `limit` stored bytes. Returns whether all did. */
static bool extend(struct prefix *prefix, const struct representation *representation,
                   const struct datatype *type, size_t count, size_t limit) {
    if (type->size == 0)
        return true;
    size_t size = stored_size(representation, type);
    size_t whole = hw_min(count, (limit - prefix->stored) / size);
    prefix->stored += whole * size;
    prefix->in_memory += whole * type->size;
    prefix->elements += whole * type->elements;
    if (whole == count)
        return true;
    for (size_t i = 0; i < type->field_count; i++)
        if (!extend(prefix, representation, type->fields[i].type, type->fields[i].count, limit))
            break;
    return false;
}

/* The whole elements among the first `limit` stored bytes. */
static struct prefix prefix_within(const struct conversion *conversion, size_t limit) {
    struct prefix prefix = {0};
    extend(&prefix, conversion->representation, conversion->type, conversion->count, limit);
    return prefix;
}

size_t representation_size_in_memory(const struct conversion *conversion, size_t size) {
    return prefix_within(conversion, size).in_memory;
}

/* The last item may be cut short; `stored` has room for all of it. */
static void convert_external32(const struct conversion *conversion, enum direction direction,
                               size_t size) {
    enum { STAGE_SIZE = 64 * HW_KIB };
    const struct datatype *type = conversion->type;
    struct hw_buffer memory = hw_items(conversion->base, conversion->count, type->layout);
    size_t step = hw_max(STAGE_SIZE / type->size, 1) * type->size;
    char *packed = hw_allocate(step);
    for (size_t done = 0; done < size; done += step) {
        size_t bytes = hw_min(step, size - done), items = (bytes - 1) / type->size + 1;
        char *stored = conversion->stored + done / type->size * type->external_size;
        if (direction == WRITE) {
            hw_pack(packed, &memory, done, bytes);
            external32_encode(type, items, stored, packed);
        } else {
            external32_decode(type, items, packed, stored);
            hw_unpack(&memory, done, packed, bytes);
        }
    }
    free(packed);
}

static int call_users_function(const struct conversion *conversion, enum direction direction,
                               struct prefix from, struct prefix to) {
    const struct representation *users = conversion->representation;
    MPI_Datatype handle = datatype_handle(conversion->type);
    char *stored = conversion->stored + from.stored;
    size_t count = to.elements - from.elements;
    if (users->convert[direction])
        return users->convert[direction](conversion->base, handle, (int)count, stored,
                                         (MPI_Offset)from.elements, users->state);
    return users->convert_large[direction](conversion->base, handle, (MPI_Count)count, stored,
                                           (MPI_Offset)from.elements, users->state);
}

static int convert_users(const struct conversion *conversion, enum direction direction,
                         struct prefix all) {
    enum { STEP = 1 << 30 }; /* has no more elements than an int can count */
    struct prefix done = {0};
    for (size_t limit = STEP; done.stored < all.stored; limit += STEP) {
        struct prefix next = limit < all.stored ? prefix_within(conversion, limit) : all;
        int error = call_users_function(conversion, direction, done, next);
        if (error)
            return error_code(MPI_ERR_CONVERSION, "the %s conversion of \"%s\" returned %d",
                              direction == WRITE ? "write" : "read",
                              conversion->representation->name, error);
        done = next;
    }
    return MPI_SUCCESS;
}

/* For MPI_CONVERSION_FN_NULL. */
static int copy_unconverted(const struct conversion *conversion, enum direction direction,
                            struct prefix all) {
    if (all.stored != all.in_memory)
        return error_code(
            MPI_ERR_CONVERSION,
            "\"%s\" has no conversion function, but its extents are not the native ones",
            conversion->representation->name);
    struct hw_buffer memory =
        hw_items(conversion->base, conversion->count, conversion->type->layout);
    if (direction == WRITE)
        hw_pack(conversion->stored, &memory, 0, all.stored);
    else
        hw_unpack(&memory, 0, conversion->stored, all.stored);
    return MPI_SUCCESS;
}

int representation_convert(const struct conversion *conversion, enum direction direction,
                           size_t *size) {
    const struct representation *representation = conversion->representation;
    struct prefix all = prefix_within(conversion, *size);
    *size = all.in_memory;
    if (all.in_memory == 0)
        return MPI_SUCCESS;
    if (representation->form == EXTERNAL32) {
        convert_external32(conversion, direction, all.in_memory);
        return MPI_SUCCESS;
    }
    bool converts = representation->convert[direction] || representation->convert_large[direction];
    return (converts ? convert_users : copy_unconverted)(conversion, direction, all);
}
