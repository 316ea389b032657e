#include "data/copier.h"

#include "base/clock.h"
#include "data/copy.h"
#include "data/vector.h"

typedef void method(void *to, const void *from, size_t size);

/* A contest's methods. The first leads until another is clearly faster. */
struct rivals {
    unsigned count;
    method *methods[HW_CONTEST_METHODS];
};

/* Between distant cores, a copy by itself has too few lines under way. */
static void copy_fetching_first(void *to, const void *from, size_t size) {
    enum { MOST = 12 * HW_KIB };
    hw_prefetch(from, 0, hw_min(size, MOST));
    hw_copy_by_string(to, from, size);
}

static const struct rivals givers = {3, {hw_copy_by_string, hw_copy, hw_copy_streaming}};
static const struct rivals long_givers = {2, {hw_copy_reading_ahead, hw_copy_streaming_ahead}};
/* No streaming: this core is the one that reads the copy. */
static const struct rivals takers = {3, {hw_copy_by_string, hw_copy, copy_fetching_first}};

enum {
    /* Below these, the start-up of a string instruction or a streaming copy is never won back. */
    SMALLEST_GIVEN = HW_KIB,
    SMALLEST_TAKEN = 2 * HW_KIB,
    /* A longer buffer is mostly in memory. */
    LARGEST_CACHED = 2 * HW_MIB,
    STAGE_SIZE = 8 * HW_KIB,
    /* Rounds are counted in turns, so very long ones would make a copier slow to adapt. */
    LONGEST_TURN = 32 * HW_KIB,
    PERIOD = 2048,
    WARM_UP = 64,
};

struct work {
    void *to;
    const struct hw_buffer *from;
    size_t offset, size;
};

/* Only vector code can gather, so the other methods copy from a stage in the nearest cache. */
static HW_NOINLINE void pack_by(method *copy, struct work work) {
    if (copy == hw_copy) {
        /* Narrow stores would fill the processor's queue while asking for only a few lines. */
        for (size_t at = 0; at < work.size; at += HW_CACHE_LINE)
            hw_prefetch_to_write((char *)work.to + at);
        hw_pack(work.to, work.from, work.offset, work.size);
        return;
    }
    _Alignas(HW_CACHE_LINE) char stage[STAGE_SIZE];
    for (size_t at = 0; at < work.size; at += sizeof stage) {
        size_t size = hw_min(work.size - at, sizeof stage);
        hw_pack(stage, work.from, work.offset + at, size);
        copy((char *)work.to + at, stage, size);
    }
}

HW_INLINE void work_by(method *copy, struct work work) {
    if (work.from->layout)
        pack_by(copy, work);
    else
        copy(work.to, work.from->base + work.offset, work.size);
}

static HW_COLD uint64_t time_work(method *copy, struct work work) {
    hw_drain_stores();
    uint64_t start = hw_now();
    work_by(copy, work);
    hw_drain_stores();
    uint64_t time = hw_now() - start;
    /* Streaming also slows the reader, who then fetches from memory. */
    return copy == hw_copy_streaming || copy == hw_copy_streaming_ahead ? time + time / 4 : time;
}

HW_INLINE void take_turn(struct hw_contest *contest, const struct rivals *rivals,
                         struct work work) {
    struct hw_turn turn = hw_contest_turn(contest, rivals->count, PERIOD, WARM_UP);
    method *copy = rivals->methods[turn.method];
    if (turn.is_trial)
        hw_contest_score(contest, rivals->count, turn.method, time_work(copy, work), work.size);
    else
        work_by(copy, work);
}

static HW_NOINLINE void take_turns(struct hw_contest *contest, const struct rivals *rivals,
                                   struct work work) {
    for (size_t at = 0; at < work.size; at += LONGEST_TURN)
        take_turn(contest, rivals,
                  (struct work){(char *)work.to + at, work.from, work.offset + at,
                                hw_min(work.size - at, LONGEST_TURN)});
}

void hw_copier_give(struct hw_copier *copier, void *to, const struct hw_buffer *from, size_t offset,
                    size_t size) {
    struct work work = {to, from, offset, size};
    if (size < (from->layout ? SMALLEST_TAKEN : SMALLEST_GIVEN))
        hw_pack(to, from, offset, size);
    else if (from->layout)
        take_turns(&copier->packing, &givers, work);
    else if (from->size > LARGEST_CACHED)
        take_turns(&copier->giving_long, &long_givers, work);
    else
        take_turns(&copier->giving, &givers, work);
}

void hw_copier_take(struct hw_copier *copier, void *to, const void *from, size_t size) {
    struct hw_buffer bytes = hw_bytes(from, size);
    if (size < SMALLEST_TAKEN)
        hw_copy(to, from, size);
    else
        take_turns(&copier->taking, &takers, (struct work){to, &bytes, 0, size});
}
