#include "report/tally.h"

#include "base/clock.h"
#include "base/events.h"
#include "base/fatal.h"
#include "base/memory.h"
#include "boot/boot.h"

#include <pthread.h>
#include <string.h>

enum {
    /* A sample costs some 50 ns, and one is taken in about half of this time spent in a call. */
    SAMPLING_PERIOD = 64 * HW_MICROSECOND,
    LONGEST_GAP = 4096,
    /* A sample that took longer was probably interrupted, which its neighbours were not. */
    LONGEST_TYPICAL = 20 * HW_MICROSECOND,
    /* A gap is at most this fraction of the calls so far, so rare calls are all timed. */
    CALLS_PER_GAP = 16,
};

struct hw_tallies hw_tallies;
_Thread_local struct hw_tally *hw_tally;

static pthread_key_t thread_end;
static uint64_t clock_cost = UINT64_MAX;

static void leave_tally(void *tally) {
    hw_tally = NULL;
    ((struct hw_tally *)tally)->is_taken = false;
}

static struct hw_tally *make_tally(void) {
    struct hw_tally *tally = hw_allocate_zeroed(1, sizeof *tally);
    tally->is_taken = true;
    tally->ranks = (unsigned)hw_job.size;
    for (size_t kind = 0; kind < HW_COUNT_OF(tally->flows); kind++)
        tally->flows[kind] = hw_allocate_zeroed(tally->ranks, sizeof(struct hw_flow));
    tally->next = hw_tallies.first;
    while (!atomic_compare_exchange_weak(&hw_tallies.first, &tally->next, tally))
        continue;
    return tally;
}

struct hw_tally *hw_tally_open(void) {
    struct hw_tally *tally = hw_tallies.first;
    while (tally && atomic_exchange(&tally->is_taken, true))
        tally = tally->next;
    hw_tally = tally ? tally : make_tally();
    pthread_setspecific(thread_end, hw_tally);
    return hw_tally;
}

static void raise_peak(uint64_t *peak, enum hw_counter level) {
    int64_t value = hw_counter_read(level);
    if (value > (int64_t)*peak)
        *peak = (uint64_t)value;
}

static void note_early_messages(struct hw_tally *tally, int64_t count) {
    tally->queues.early_messages += (uint64_t)count;
    raise_peak(&tally->queues.unexpected_peak, HW_COUNTER_UNEXPECTED_LENGTH);
    raise_peak(&tally->queues.unexpected_bytes_peak, HW_COUNTER_UNEXPECTED_BYTES);
}

static struct hw_call_tally *waiting_call(struct hw_tally *tally) {
    if (tally->current)
        return tally->current;
    return tally->last_repeat && hw_tallies.faces == 1 ? tally->last_repeat->call : tally->calls;
}

static void hear(enum hw_event event, const int64_t values[HW_EVENT_VALUES]) {
    struct hw_tally *tally = hw_tally_here();
    if (event == HW_EVENT_WAITED) {
        tally->waited += (uint64_t)values[0];
        waiting_call(tally)->waiting += (uint64_t)values[0];
    } else if (event == HW_EVENT_EARLY_MESSAGE) {
        note_early_messages(tally, 1);
    }
}

void hw_tally_posted(void) {
    raise_peak(&hw_tally->queues.posted_peak, HW_COUNTER_POSTED_LENGTH);
}

void hw_tally_start(void) {
    enum { TRIES = 32 };
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = hw_now();
        clock_cost = hw_min(clock_cost, hw_now() - before);
    }
    pthread_key_create(&thread_end, leave_tally);
    hw_tallies.names[hw_tallies.name_count++] = "other waits";
    hw_tallies.since = hw_now();
    /* Quicker ranks may have sent some while this one was starting. */
    note_early_messages(hw_tally_here(), hw_counter_read(HW_COUNTER_UNEXPECTED_LENGTH));
    hw_events_listen(HW_LISTENER_REPORT, hear,
                     1U << HW_EVENT_WAITED | 1U << HW_EVENT_EARLY_MESSAGE |
                         1U << HW_EVENT_COLLECTIVE);
}

int hw_tally_number(const char *name) {
    HW_ASSERT(hw_tallies.name_count < HW_MOST_CALLS);
    if (strcmp(hw_tallies.names[hw_tallies.name_count - 1], name) != 0)
        hw_tallies.names[hw_tallies.name_count++] = name;
    return hw_tallies.name_count - 1;
}

void hw_tally_start_clock(struct hw_tally *tally, const struct hw_call_tally *outer) {
    if (outer) { /* whose time includes this call's */
        tally->current->covered = tally->current->count;
        return;
    }
    tally->is_large = false;
    tally->waited_before = tally->waited;
    tally->timed_since = hw_now();
}

void hw_tally_time_large(struct hw_tally *tally) {
    if (!tally->timed_since)
        hw_tally_start_clock(tally, NULL);
    tally->is_large = tally->current->last.is_unrepeatable = true;
}

void hw_tally_stop_clock(struct hw_tally *tally) {
    uint64_t now = hw_now();
    struct hw_call_tally *call = tally->current;
    uint64_t start = tally->timed_since, whole = now - start;
    uint64_t working = whole - hw_min(whole, tally->waited - tally->waited_before + clock_cost);
    tally->timed_since = 0;
    call->working += working;
    call->covered = hw_min(call->covered + 1, call->count);
    if (tally->is_large)
        return;
    uint64_t others = (call->count - call->covered) * hw_min(working, LONGEST_TYPICAL);
    call->working += hw_min(others, start - call->covered_at);
    call->covered = call->count;
    call->covered_at = now;
    uint64_t gaps =
        hw_min(hw_min(SAMPLING_PERIOD / (working + 1), LONGEST_GAP), call->count / CALLS_PER_GAP);
    call->due = call->count + 1 + hw_mix(now, call->count) % (gaps + 1);
}
