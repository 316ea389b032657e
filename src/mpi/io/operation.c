#include "mpi/io/operation.h"

#include "core/wait.h"
#include "mpi/p2p/request.h"

/* Below this, handing a transfer to a thread takes longer than doing it. */
enum { SMALLEST_IN_BACKGROUND = 256 * HW_KIB };

static int prepare_conversion(struct operation *operation, struct items items,
                              struct datatype *type, size_t size) {
    struct file *file = operation->file;
    struct conversion conversion = {.representation = file->view.representation,
                                    .type = type,
                                    .base = (void *)items.base,
                                    .count = (size_t)items.count,
                                    .stored = calloc(size, 1)};
    REQUIRE(file, conversion.stored, MPI_ERR_NO_MEM, "no memory to convert %zu bytes", size);
    operation->memory = hw_bytes(conversion.stored, size);
    int error = operation->direction == WRITE ? representation_convert(&conversion, WRITE, &size)
                                              : MPI_SUCCESS;
    if (error) {
        free(conversion.stored);
        return error_known(error_raise(file, error));
    }
    datatype_hold(type);
    operation->conversion = conversion;
    return MPI_SUCCESS;
}

int operation_prepare(struct operation *operation, struct file *file, enum direction direction,
                      struct items items) {
    const struct view *view = &file->view;
    *operation = (struct operation){.file = file, .direction = direction};
    struct datatype *type;
    TRY(datatype_buffer(file, items.base, items.count, items.datatype, &operation->memory, &type));
    TRY(file_check_direction(file, direction));

    size_t size = operation->memory.size;
    bool converts = size && view->representation->form != AS_IN_MEMORY;
    if (converts) {
        TRY(representation_size(file, view->representation, type, &size));
        REQUIRE(file, size <= (size_t)(PTRDIFF_MAX / items.count), MPI_ERR_COUNT,
                "%lld items are more than any file holds", (long long)items.count);
        size *= (size_t)items.count;
    }
    REQUIRE(file, size % view->etype_size == 0, MPI_ERR_TYPE,
            "%zu bytes are no whole number of etypes, which have %zu", size, view->etype_size);
    REQUIRE(file, size == 0 || view->layout->size || direction == READ, MPI_ERR_IO,
            "the view is empty, so it has no room for %zu bytes", size);
    if (converts)
        return prepare_conversion(operation, items, type, size);
    hw_layout_hold(operation->memory.layout);
    return MPI_SUCCESS;
}

void operation_conclude(struct operation *operation) {
    if (operation->has_concluded)
        return;
    operation->has_concluded = true;
    operation->size = operation->outcome.moved;
    struct conversion *conversion = &operation->conversion;
    if (conversion->stored) {
        if (operation->direction == READ)
            operation->error = representation_convert(conversion, READ, &operation->size);
        else
            operation->size = representation_size_in_memory(conversion, operation->size);
        datatype_release(conversion->type);
        free(conversion->stored);
    }
    if (operation->outcome.error)
        operation->error = file_error_code(operation->outcome.error,
                                           operation->direction == WRITE ? "write" : "read",
                                           operation->file->name);
    hw_layout_release(operation->memory.layout);
    hw_layout_release(operation->place.layout);
}

static void transfer(struct operation *operation) {
    operation->outcome = disk_transfer(&operation->file->disk, operation->direction,
                                       &operation->place, &operation->memory);
}

void operation_run(struct operation *operation, bool is_collective) {
    if (!is_collective || operation->file->team->size == 1) {
        transfer(operation);
        return;
    }
    struct collective collective;
    collective_start(&collective, operation);
    hw_wait(operation->file->team->lane, &operation->done);
}

/* A request's state. It holds the file. */
struct pending {
    struct operation operation;
    union {
        struct collective collective;
        struct chore chore;
    };
};

static struct operation *operation_of(struct request *request) {
    return &((struct pending *)request->state)->operation;
}

static bool is_done(struct request *request) {
    return hw_completion_is_done(&operation_of(request)->done);
}

static int report(struct request *request, MPI_Status *status) {
    struct operation *operation = operation_of(request);
    operation_conclude(operation);
    status_set_size(status, operation->size);
    return operation->error;
}

static const void *owner(struct request *request) {
    return operation_of(request)->file;
}

static void release(struct request *request) {
    struct operation *operation = operation_of(request);
    operation_conclude(operation);
    file_release(operation->file);
    free(request->state);
}

static const struct request_class file_request = {.is_done = is_done,
                                                  .report = report,
                                                  .owner = owner,
                                                  .cancel = request_cancel_too_late,
                                                  .release = release};

static void transfer_in_background(struct chore *chore) {
    struct operation *operation = &HW_CONTAINER_OF(chore, struct pending, chore)->operation;
    transfer(operation);
    hw_completion_finish(&operation->done);
    hw_wake_threads();
}

void operation_start(const struct operation *operation, bool is_collective, MPI_Request *handle) {
    struct file *file = operation->file;
    struct pending *pending = hw_allocate(sizeof *pending);
    pending->operation = *operation;
    object_hold(&file->object);
    if (is_collective && file->team->size > 1) {
        collective_start(&pending->collective, &pending->operation);
    } else if (operation->place.size >= SMALLEST_IN_BACKGROUND && !file->disk.is_atomic) {
        hw_completion_init(&pending->operation.done, 1);
        pending->chore.run = transfer_in_background;
        background_add(&file->background, &pending->chore);
    } else {
        transfer(&pending->operation);
    }
    request_create(&file_request, NULL, handle)->state = pending;
}
