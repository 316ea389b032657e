/* The wait, test and get-status families. Each comes for one request, any, some and all. */
#include "mpi/p2p/transfer.h"

#include <string.h>

enum manner {
    WAITS, /* blocks, and ends the requests that it reports */
    TESTS, /* only ends them */
    PEEKS, /* does neither */
};

/* The first error among a call's requests, which is raised once all have been dealt with. */
struct failure {
    int error, index;
    const void *owner;
    struct request *spent; /* not yet destroyed, since it keeps the owner alive */
};

static void status_empty(MPI_Status *status) {
    status_fill_size(status, 0);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

HW_INLINE MPI_Status *status_at(MPI_Status *statuses, int index) {
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

HW_INLINE void status_put_error(MPI_Status *status, int error) {
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
}

/* Yields NULL for a null or an inactive request. */
HW_INLINE int find_active(MPI_Request handle, struct request **active) {
    *active = NULL;
    if (handle == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    struct request *request = NEED_REQUEST(handle);
    if (!request_is_inactive(request))
        *active = request;
    return MPI_SUCCESS;
}

/* Reports a request that is done, which is handles[index], and returns its error. */
static int conclude(struct request *request, MPI_Request handles[], int index, enum manner manner,
                    MPI_Status *status, struct failure *failure) {
    const struct request_class *class = request->class;
    MPI_Status unwanted;
    if (status == MPI_STATUS_IGNORE)
        status = &unwanted;
    status_fill_size(status, 0);
    int error = class->report ? class->report(request, status) : MPI_SUCCESS;
    bool is_first_failure = error && !failure->error;
    if (HW_UNLIKELY(is_first_failure)) {
        const void *owner = class->owner ? class->owner(request) : request->comm;
        *failure = (struct failure){.error = error, .index = index, .owner = owner};
    }
    if (manner == PEEKS)
        return error;
    if (class->start) {
        request->is_active = false;
        return error;
    }

    handles[index] = MPI_REQUEST_NULL;
    if (class->give_up) {
        int last_error = class->give_up(request);
        if (last_error && !failure->error)
            *failure = (struct failure){.error = last_error, .index = index};
        return error ? error : last_error;
    }
    pool_close_handle(&request->pooled);
    if (is_first_failure)
        failure->spent = request;
    else
        request_destroy(request);
    return error;
}

static void failure_clear(const struct failure *failure) {
    if (failure->spent)
        request_destroy(failure->spent);
}

static HW_COLD int raise_alone(const struct failure *failure) {
    int error = error_raise(failure->owner, failure->error);
    failure_clear(failure);
    return error;
}

static HW_COLD int raise_in_status(const struct failure *failure) {
    char text[MPI_MAX_ERROR_STRING];
    error_describe(failure->error, text);
    const char *call = current_call();
    size_t repeated = strncmp(text, call, strlen(call)) == 0 ? strlen(call) + strlen(": ") : 0;
    int error = FAIL(failure->owner, MPI_ERR_IN_STATUS, "request %d failed: %s", failure->index,
                     text + repeated);
    failure_clear(failure);
    return error;
}

static int conclude_alone(struct request *request, MPI_Request handles[], int index,
                          enum manner manner, MPI_Status *status) {
    struct failure failure = {0};
    conclude(request, handles, index, manner, status, &failure);
    return failure.error ? raise_alone(&failure) : MPI_SUCCESS;
}

HW_INLINE bool receive_ends_well(const struct request *request, MPI_Status *status) {
    const struct hw_receive *receive = &request->receive;
    if (!hw_completion_is_done(&receive->done))
        hw_wait_pending(request->comm->team->lane, &receive->done);
    if (HW_UNLIKELY(receive->was_cancelled || receive->status.size > receive->buffer.size))
        return false;
    status_fill(status, receive->status.source, receive->status.tag, receive->status.size);
    return true;
}

HW_INLINE bool persistent_ends_well(struct request *request, MPI_Status *status) {
    if (request->class == &persistent_receive_class) {
        if (!request->is_active || request->transfer.element_size ||
            !receive_ends_well(request, status))
            return false;
    } else if (request->class == &persistent_send_class && request->is_active &&
               hw_completion_is_done(&request->done) && !request->send.was_cancelled) {
        status_fill_size(status, 0);
    } else {
        return false;
    }
    request->is_active = false;
    return true;
}

/* The fast path: waits for and ends the commonest kinds of request, if all went well. */
HW_INLINE bool wait_quickly(MPI_Request *handle, MPI_Status *status) {
    if (*handle == REQUEST_DONE) {
        status_fill_size(status, 0);
        *handle = MPI_REQUEST_NULL;
        return true;
    }
    struct request *request = FIND(KIND_REQUEST, *handle);
    if (HW_UNLIKELY(!request))
        return false;
    if (HW_UNLIKELY(request->class != &plain_receive_class))
        return persistent_ends_well(request, status);
    if (HW_UNLIKELY(!receive_ends_well(request, status)))
        return false;
    *handle = MPI_REQUEST_NULL;
    pool_close_handle(&request->pooled);
    comm_release(request->comm);
    pool_give(&request->pooled);
    return true;
}

static bool is_ready(struct request *request, enum manner manner) {
    if (manner == WAITS)
        request_wait(request);
    else if (!request_is_done(request))
        hw_poll(request_lane(request));
    return manner == WAITS || request_is_done(request);
}

static HW_NOINLINE int complete_one(MPI_Request *handle, enum manner manner, int *flag,
                                    MPI_Status *status) {
    REQUIRE_POINTER(NULL, handle);
    REQUIRE_POINTER(NULL, flag);
    REQUIRE_STATUS(NULL, status);
    struct request *request;
    TRY(find_active(*handle, &request));
    *flag = !request || is_ready(request, manner);
    if (!request)
        status_empty(status);
    if (!request || !*flag || (manner == TESTS && wait_quickly(handle, status)))
        return MPI_SUCCESS;
    return conclude_alone(request, handle, 0, manner, status);
}

int PMPI_Wait(MPI_Request *handle, MPI_Status *status) {
    if (HW_LIKELY(handle && status_is_allowed(status) && wait_quickly(handle, status)))
        return MPI_SUCCESS;
    int flag;
    return complete_one(handle, WAITS, &flag, status);
}

int PMPI_Test(MPI_Request *handle, int *flag, MPI_Status *status) {
    return complete_one(handle, TESTS, flag, status);
}

int PMPI_Request_get_status(MPI_Request handle, int *flag, MPI_Status *status) {
    return complete_one(&handle, PEEKS, flag, status);
}

HW_INLINE int check_array(int count, const MPI_Request handles[], const MPI_Status *statuses) {
    REQUIRE_COUNT(NULL, count);
    REQUIRE_ARRAY(NULL, handles, count);
    if (count > 0)
        REQUIRE_STATUS(NULL, statuses);
    return MPI_SUCCESS;
}

/* Waits for one request of many, and reports it. Fails only for a bad handle. */
static HW_NOINLINE int complete_member(MPI_Request handles[], int index, enum manner manner,
                                       MPI_Status *status, struct failure *failure) {
    struct request *request;
    int error = find_active(handles[index], &request);
    if (error) {
        failure_clear(failure);
    } else if (request) {
        request_wait(request);
        status_put_error(status, conclude(request, handles, index, manner, status, failure));
    } else {
        status_empty(status);
    }
    return error;
}

HW_INLINE int complete_all(int count, MPI_Request handles[], enum manner manner,
                           MPI_Status *statuses) {
    struct failure failure = {0};
    for (int i = 0; i < count; i++) {
        MPI_Status *status = status_at(statuses, i);
        if (manner != PEEKS && HW_LIKELY(wait_quickly(&handles[i], status)))
            status_put_error(status, MPI_SUCCESS);
        else
            TRY(complete_member(handles, i, manner, status, &failure));
    }
    return HW_UNLIKELY(failure.error) ? raise_in_status(&failure) : MPI_SUCCESS;
}

/* Messages mostly come in the order of their receives, so one wait for the last takes them all. */
HW_INLINE void wait_for_last(MPI_Request handle) {
    struct request *request = FIND(KIND_REQUEST, handle);
    if (request && request->class == &plain_receive_class)
        hw_wait(request->comm->team->lane, &request->done);
}

int PMPI_Waitall(int count, MPI_Request handles[], MPI_Status *statuses) {
    TRY(check_array(count, handles, statuses));
    if (count > 2)
        wait_for_last(handles[count - 1]);
    /* Two copies of the loop, of which the first knows that it writes no status. */
    if (statuses == MPI_STATUSES_IGNORE)
        return complete_all(count, handles, WAITS, MPI_STATUSES_IGNORE);
    return complete_all(count, handles, WAITS, statuses);
}

/* Polls once, if some request is not done. Yields the first that then still is not, or NULL. */
static int find_pending(int count, const MPI_Request handles[], struct request **pending) {
    bool has_polled = false;
    for (int i = 0; i < count; i++) {
        TRY(find_active(handles[i], pending));
        if (!*pending || request_is_done(*pending))
            continue;
        if (has_polled || !is_ready(*pending, TESTS))
            return MPI_SUCCESS;
        has_polled = true;
    }
    *pending = NULL;
    return MPI_SUCCESS;
}

static int test_all(int count, MPI_Request handles[], enum manner manner, int *flag,
                    MPI_Status *statuses) {
    TRY(check_array(count, handles, statuses));
    REQUIRE_POINTER(NULL, flag);
    struct request *pending;
    TRY(find_pending(count, handles, &pending));
    *flag = !pending;
    return pending ? MPI_SUCCESS : complete_all(count, handles, manner, statuses);
}

int PMPI_Testall(int count, MPI_Request handles[], int *flag, MPI_Status *statuses) {
    return test_all(count, handles, TESTS, flag, statuses);
}

int PMPI_Request_get_status_all(int count, const MPI_Request handles[], int *flag,
                                MPI_Status *statuses) {
    return test_all(count, (MPI_Request *)handles, PEEKS, flag, statuses);
}

static int complete_some(int count, MPI_Request handles[], enum manner manner, int *done_count,
                         int indices[], MPI_Status *statuses) {
    TRY(check_array(count, handles, statuses));
    REQUIRE_POINTER(NULL, done_count);
    REQUIRE_ARRAY(NULL, indices, count);
    /* This polls even if some are done, so that those cannot starve the others. */
    struct request *request;
    TRY(find_pending(count, handles, &request));
    struct hw_waiter waiter = hw_waiter(request ? request_lane(request) : NULL);

    int found = 0;
    bool has_active = false;
    for (;; hw_wait_step(&waiter)) {
        for (int i = 0; i < count; i++) {
            TRY(find_active(handles[i], &request));
            has_active |= request != NULL;
            if (request && request_is_done(request))
                indices[found++] = i;
        }
        if (found || !has_active || manner != WAITS)
            break;
    }

    *done_count = has_active ? found : MPI_UNDEFINED;
    struct failure failure = {0};
    for (int i = 0; i < found; i++)
        TRY(complete_member(handles, indices[i], manner, status_at(statuses, i), &failure));
    return failure.error ? raise_in_status(&failure) : MPI_SUCCESS;
}

int PMPI_Waitsome(int count, MPI_Request handles[], int *done_count, int indices[],
                  MPI_Status *statuses) {
    return complete_some(count, handles, WAITS, done_count, indices, statuses);
}

int PMPI_Testsome(int count, MPI_Request handles[], int *done_count, int indices[],
                  MPI_Status *statuses) {
    return complete_some(count, handles, TESTS, done_count, indices, statuses);
}

int PMPI_Request_get_status_some(int count, const MPI_Request handles[], int *done_count,
                                 int indices[], MPI_Status *statuses) {
    return complete_some(count, (MPI_Request *)handles, PEEKS, done_count, indices, statuses);
}

/* Looking for any request that is done. A short array is read from its start. A long one is read
 * outwards from this thread's last find, in stretches, with a poll and another look at the nearest
 * places after each. So a search lasts only until one of those is done, and requests that end in
 * either order, or many at a time, cost constant time each. */
enum { STRETCH = 64, NEAREST = 4 };

static _Thread_local int last_find;

struct search {
    const MPI_Request *handles;
    int count, centre;
    struct hw_lane *lane; /* of a pending request; NULL while none was seen */
    bool has_advanced;    /* a poll may have ended a request that the search had passed */
    struct request *found;
    int index;
};

/* Steps 0, 1, 2, 3... lie at 0, +1, -1, +2... from the centre, around the array's ends. */
HW_INLINE int place_of(const struct search *search, int step) {
    if (search->count <= STRETCH)
        return step;
    long place = (long)search->centre + (step % 2 ? step / 2 + 1 : -(step / 2));
    return (int)(place < 0 ? place + search->count
                           : place - (place < search->count ? 0 : search->count));
}

static int search_steps(struct search *search, int first, int end) {
    for (int step = first; step < end; step++) {
        int index = place_of(search, step);
        struct request *request;
        TRY(find_active(search->handles[index], &request));
        if (request && request_is_done(request)) {
            search->found = request;
            search->index = index;
            break;
        }
        if (request && !search->lane)
            search->lane = request_lane(request);
    }
    return MPI_SUCCESS;
}

static int search_once(struct search *search) {
    search->has_advanced = false;
    for (int step = 0, end; step < search->count && !search->found; step = end) {
        end = search->count - step > STRETCH ? step + STRETCH : search->count;
        if (step > 0 && search->lane && hw_lane_poll(search->lane, NULL)) {
            search->has_advanced = true;
            TRY(search_steps(search, 0, NEAREST));
        }
        if (!search->found)
            TRY(search_steps(search, step, end));
    }
    return MPI_SUCCESS;
}

static int complete_any(int count, MPI_Request handles[], enum manner manner, int *index, int *flag,
                        MPI_Status *status) {
    TRY(check_array(count, handles, status));
    REQUIRE_POINTER(NULL, index);
    REQUIRE_POINTER(NULL, flag);
    REQUIRE_STATUS(NULL, status);
    struct search search = {.handles = handles,
                            .count = count,
                            .centre = last_find < count ? last_find : 0,
                            .index = MPI_UNDEFINED};
    TRY(search_once(&search));
    for (struct hw_waiter waiter = hw_waiter(search.lane); search.lane && !search.found;) {
        if (search.has_advanced)
            hw_waiter_refresh(&waiter);
        else if (manner == WAITS)
            hw_wait_step(&waiter);
        else
            hw_poll(search.lane);
        TRY(search_once(&search));
        if (manner != WAITS)
            break;
    }

    *index = search.index;
    *flag = search.found || !search.lane;
    if (!search.found) {
        if (*flag)
            status_empty(status);
        return MPI_SUCCESS;
    }
    if (count > STRETCH)
        last_find = search.index;
    if (manner != PEEKS && wait_quickly(&handles[search.index], status))
        return MPI_SUCCESS;
    return conclude_alone(search.found, handles, search.index, manner, status);
}

int PMPI_Waitany(int count, MPI_Request handles[], int *index, MPI_Status *status) {
    int flag;
    return complete_any(count, handles, WAITS, index, &flag, status);
}

int PMPI_Testany(int count, MPI_Request handles[], int *index, int *flag, MPI_Status *status) {
    return complete_any(count, handles, TESTS, index, flag, status);
}

int PMPI_Request_get_status_any(int count, const MPI_Request handles[], int *index, int *flag,
                                MPI_Status *status) {
    return complete_any(count, (MPI_Request *)handles, PEEKS, index, flag, status);
}
