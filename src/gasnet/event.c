#include "gasnet/event.h"

#include "base/memory.h"

enum { LEAF_BITS = 7, ALL_CATEGORIES = (1 << CATEGORIES) - 1 };

static bool are_done(const struct operation *operation, gex_EC_t categories) {
    for (enum category category = 0; category < CATEGORIES; category++)
        if ((categories & 1U << category) && !hw_completion_is_done(&operation->pending[category]))
            return false;
    return true;
}

static void wait_for(const struct operation *operation, gex_EC_t categories) {
    for (enum category category = 0; category < CATEGORIES; category++)
        if (categories & 1U << category)
            own_wait(&operation->pending[category]);
}

void operations_forget_thread(void) {
    /* What is still under way will yet be counted out. */
    if (thread.implicit && are_done(thread.implicit, ALL_CATEGORIES))
        free(thread.implicit);
    free(thread.spare);
}

static struct operation *take_operation(void) {
    struct operation *operation = thread.spare;
    thread.spare = NULL;
    if (HW_LIKELY(operation))
        return operation;
    thread_watch();
    return hw_allocate_zeroed(1, sizeof *operation);
}

static void release(struct operation *operation) {
    if (HW_UNLIKELY(operation->barriers)) {
        free(operation->barriers);
        operation->barriers = NULL;
    }
    /* A thread that only waits for others' events has no destructor. */
    if (thread.spare || (face.is_threaded && !thread_is_watched()))
        free(operation);
    else
        thread.spare = operation;
}

struct operation *gasneti_operation_begin(enum gasneti_sync sync) {
    if (sync != GASNETI_NBI)
        return take_operation();
    if (thread.access_region)
        return thread.access_region;
    if (HW_UNLIKELY(!thread.implicit))
        thread.implicit = take_operation();
    return thread.implicit;
}

gex_Event_t operation_end(struct operation *operation, enum gasneti_sync sync) {
    /* Orders a put to mapped memory before whatever announces it. */
    atomic_thread_fence(memory_order_acq_rel);
    if (sync == GASNETI_NBI)
        return GEX_EVENT_INVALID;
    if (sync == GASNETI_BLOCKING)
        wait_for(operation, ALL_CATEGORIES);
    else if (!are_done(operation, ALL_CATEGORIES))
        return (gex_Event_t)operation;
    release(operation);
    return GEX_EVENT_INVALID;
}

static struct operation *operation_of(gex_Event_t event, const char *call) {
    if (HW_UNLIKELY(event == GEX_EVENT_NO_OP))
        misuse(call, "the event is GEX_EVENT_NO_OP, so its operation never started");
    return (struct operation *)((uintptr_t)event & ~(uintptr_t)LEAF_BITS);
}

static bool is_leaf(gex_Event_t event) {
    return (uintptr_t)event & LEAF_BITS;
}

static gex_EC_t categories_of(gex_Event_t event) {
    return is_leaf(event) ? 1U << (((uintptr_t)event & LEAF_BITS) - 1) : ALL_CATEGORIES;
}

gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category) {
    const struct operation *operation = operation_of(root, __func__);
    if (is_leaf(root) || __builtin_popcount(category) != 1 || category > GEX_EC_ALL)
        misuse(__func__, "it takes a root event and one GEX_EC_ category");
    if (!operation || are_done(operation, category))
        return GEX_EVENT_INVALID;
    return (gex_Event_t)((uintptr_t)root + (uintptr_t)__builtin_ffs((int)category));
}

int gasneti_event_test(gex_Event_t event) {
    return gex_Event_TestAll(&event, 1, 0);
}

void gasneti_event_wait(gex_Event_t event) {
    static const char call[] = "gex_Event_Wait";
    enter(call);
    struct operation *operation = operation_of(event, call);
    wait_for(operation, categories_of(event));
    if (!is_leaf(event))
        release(operation);
}

struct harvest {
    size_t finished, left;
};

/* Clears the events that have happened. A root may come before its leaves, so it is freed last. */
static struct harvest harvest(gex_Event_t *events, size_t count, const char *call) {
    struct harvest found = {0};
    struct operation *finished_roots = NULL;
    for (int takes_leaves = 0; takes_leaves <= 1; takes_leaves++) {
        for (size_t i = 0; i < count; i++) {
            if (!events[i] || is_leaf(events[i]) != takes_leaves)
                continue;
            struct operation *operation = operation_of(events[i], call);
            if (!are_done(operation, categories_of(events[i]))) {
                found.left++;
                continue;
            }
            found.finished++;
            events[i] = GEX_EVENT_INVALID;
            if (!takes_leaves) {
                operation->next = finished_roots;
                finished_roots = operation;
            }
        }
    }
    for (struct operation *next; finished_roots; finished_roots = next) {
        next = finished_roots->next;
        release(finished_roots);
    }
    return found;
}

int gex_Event_TestAll(gex_Event_t *events, size_t count, gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    return harvest(events, count, __func__).left ? GASNET_ERR_NOT_READY : GASNET_OK;
}

int gex_Event_TestSome(gex_Event_t *events, size_t count, gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    struct harvest found = harvest(events, count, __func__);
    return found.left && !found.finished ? GASNET_ERR_NOT_READY : GASNET_OK;
}

void gex_Event_WaitAll(gex_Event_t *events, size_t count, gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    /* Transfers to mapped memory leave no event. */
    size_t first = 0;
    while (first < count && !events[first])
        first++;
    for (size_t i = first; i < count; i++)
        if (events[i])
            wait_for(operation_of(events[i], __func__), categories_of(events[i]));
    harvest(events + first, count - first, __func__);
}

void gex_Event_WaitSome(gex_Event_t *events, size_t count, gex_Flags_t flags) {
    for (struct hw_waiter waiter = hw_waiter(face.lane);
         gex_Event_TestSome(events, count, flags) != GASNET_OK;)
        own_wait_step(&waiter);
}

static void enter_outside_region(const char *call) {
    enter(call);
    if (HW_UNLIKELY(thread.access_region) && face.is_checked)
        misuse(call, "called inside an access region");
}

int gex_NBI_Test(gex_EC_t categories, gex_Flags_t flags) {
    (void)flags;
    enter_outside_region(__func__);
    return !thread.implicit || are_done(thread.implicit, categories) ? GASNET_OK
                                                                     : GASNET_ERR_NOT_READY;
}

void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t flags) {
    (void)flags;
    enter_outside_region(__func__);
    if (thread.implicit)
        wait_for(thread.implicit, categories);
}

void gex_NBI_BeginAccessRegion(gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    if (thread.access_region)
        misuse(__func__, "access regions do not nest");
    thread.access_region = take_operation();
}

gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    struct operation *region = thread.access_region;
    if (!region)
        misuse(__func__, "no access region has begun");
    thread.access_region = NULL;
    return operation_end(region, GASNETI_NB);
}
