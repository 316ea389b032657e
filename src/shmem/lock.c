/* Locks, which PEs get in the order that they ask. A lock is a long: two 32-bit halves on each PE.
 *
 * A few PEs that share memory draw tickets, which hands a lock over in one cache miss. Otherwise
 * they queue, as Mellor-Crummey and Scott do, so that each waits on its own memory. */
#include "boot/boot.h"
#include "shmem/atomic.h"
#include "shmem/watch.h"

/* Each release sends a ticket lock's line to every waiter. */
enum { MAX_PES_FOR_TICKETS = 16 };

struct lock {
    union {
        struct {
            uint32_t drawn, served; /* on the home PE */
        };
        struct {
            uint32_t last; /* on the home PE: the last in the queue plus 1, or 0 */
            uint32_t node; /* on each PE: its successor plus 1, and GRANTED */
        };
    };
};

enum { GRANTED = 1 << 30 };

struct request {
    struct lock *lock;
    int home;
    const char *call;
};

HW_INLINE struct request request_for(long *lock, const char *call) {
    require_symmetric(lock, sizeof *lock, call);
    /* An array of locks is spread over the PEs. */
    size_t offset = (size_t)((char *)lock - segment_of(lock, 1)->region.base);
    uint32_t index = (uint32_t)(offset / sizeof *lock);
    return (struct request){(struct lock *)lock, (int)(index % (uint32_t)face.pes), call};
}

static uint32_t apply(const struct request *request, amo_function *function, uint32_t *half, int pe,
                      uint32_t operand, uint32_t compare) {
    return (uint32_t)function(half, operand, compare, pe, SHMEM_CTX_DEFAULT, request->call);
}

static bool uses_tickets(void) {
    return face.is_all_mapped && face.pes <= MAX_PES_FOR_TICKETS;
}

/* Looks that are a pause apart leave the line with a holder that is about to release it. */
static bool is_served_soon(const struct request *request, uint32_t ticket) {
    enum { LOOKS = 32 };
    char *served;
    if (hw_crowded || !find_direct(&request->lock->served, sizeof ticket, request->home,
                                   SHMEM_CTX_DEFAULT, &served))
        return false;
    for (int look = 0; look < LOOKS; look++, hw_cpu_relax()) {
        /* Acquire pairs with the holder's release. */
        if (atomic_load_explicit((_Atomic uint32_t *)served, memory_order_acquire) == ticket) {
            hw_checker_note_order();
            return true;
        }
    }
    return false;
}

static void take_in_turn(const struct request *request) {
    struct lock *lock = request->lock;
    uint32_t ticket = apply(request, amo_fetch_add32, &lock->drawn, request->home, 1, 0);
    if (is_served_soon(request, ticket))
        return;
    for (struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);
         apply(request, amo_fetch32, &lock->served, request->home, 0, 0) != ticket;)
        hw_wait_step_for(&waiter, (struct hw_awaited){HW_AWAITS_LOCK, .rank = request->home});
}

static bool take_ticket_if_next(const struct request *request) {
    struct lock *lock = request->lock;
    uint32_t served = apply(request, amo_fetch32, &lock->served, request->home, 0, 0);
    return apply(request, amo_compare_swap32, &lock->drawn, request->home, served + 1, served) ==
           served;
}

static void take_in_queue(const struct request *request) {
    struct lock *lock = request->lock;
    uint32_t me = (uint32_t)hw_job.rank + 1;
    uint32_t before = apply(request, amo_swap32, &lock->last, request->home, me, 0);
    if (!before)
        return;
    apply(request, amo_or32, &lock->node, (int)before - 1, me, 0);
    for (struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);
         __atomic_load_n(&lock->node, __ATOMIC_ACQUIRE) < GRANTED;)
        hw_wait_step_for(&waiter, (struct hw_awaited){HW_AWAITS_LOCK, .rank = request->home});
    apply(request, amo_and32, &lock->node, hw_job.rank, ~(uint32_t)GRANTED, 0);
}

static void leave_queue(const struct request *request) {
    struct lock *lock = request->lock;
    uint32_t me = (uint32_t)hw_job.rank + 1;
    if (!apply(request, amo_fetch32, &lock->node, hw_job.rank, 0, 0)) {
        uint32_t last = apply(request, amo_compare_swap32, &lock->last, request->home, 0, me);
        if (last == me)
            return;
        if (!last)
            misuse(request->call, "the lock at %p is not set", (void *)lock);
    }
    uint32_t next = (uint32_t)wait_one(&lock->node, SHMEM_CMP_NE, 0, HW_UINT32, request->call);
    apply(request, amo_set32, &lock->node, hw_job.rank, 0, 0);
    apply(request, amo_or32, &lock->node, (int)next - 1, GRANTED, 0);
}

void shmem_set_lock(long *lock) {
    struct request request = request_for(lock, __func__);
    if (uses_tickets())
        take_in_turn(&request);
    else
        take_in_queue(&request);
}

int shmem_test_lock(long *lock) {
    struct request request = request_for(lock, __func__);
    if (uses_tickets() ? take_ticket_if_next(&request)
                       : !apply(&request, amo_compare_swap32, &request.lock->last, request.home,
                                (uint32_t)hw_job.rank + 1, 0))
        return 0;
    hw_poll(face.context.lane);
    return 1;
}

void shmem_clear_lock(long *lock) {
    struct request request = request_for(lock, __func__);
    complete_default_context();
    if (uses_tickets())
        apply(&request, amo_add32, &request.lock->served, request.home, 1, 0);
    else
        leave_queue(&request);
}
