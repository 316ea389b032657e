/* What one thread has done, while a report is being made.
 *
 * Counts and bytes are exact, and so are waits, which HW_EVENT_WAITED gives. The rest of a call's
 * time is estimated: reading the clock costs more than a short call does, so such calls are timed
 * at random, and each sample stands for the calls since the last. */
#pragma once

#include "base/events.h"
#include "base/map.h"
#include "coll/coll.h"

enum {
    HW_MOST_CALLS = 4096,
    HW_SIZE_BINS = 65, /* by the number of bits in the size */
    HW_NAME_SIZE = 128,
    HW_LARGE_TRANSFER = 512 * HW_KIB, /* is always timed, which adds a percent or so */
    HW_MOST_REPEATED = 32,
    HW_REPEAT_WAYS = 4,
};

/* A get goes from the peer to this rank, and is reported as one-sided. */
enum hw_traffic { HW_MESSAGES, HW_ONE_SIDED, HW_COLLECTIVES, HW_TRAFFIC_KINDS, HW_GETS = 3 };

struct hw_flow {
    uint64_t count, bytes;
};

HW_INLINE void hw_flow_add(struct hw_flow *sum, struct hw_flow flow) {
    sum->count += flow.count;
    sum->bytes += flow.bytes;
}

/* What one call has added to the tally, so that its repeats can add the same (see repeat.h). */
struct hw_deed {
    uint64_t bytes;
    struct hw_team_tally *team; /* of a collective */
    uint64_t to_each;           /* the bytes that it gave to each member */
    int peer;
    uint8_t kind; /* of the traffic, if it has a size or a peer */
    bool has_size, has_peer, is_unrepeatable;
};

/* Times are in nanoseconds. */
struct hw_call_tally {
    uint64_t count, bytes;
    uint64_t due; /* the count at which it is timed again */
    uint64_t working, waiting;
    uint64_t covered, covered_at; /* the calls that `working` stands for, and when it was so */
    struct hw_deed last;          /* whole only if it was cleared before the call */
};

struct hw_key {
    uint32_t words[5], length;
};

struct hw_repeat {
    int32_t left; /* of the allowed repeats */
    int32_t allowed;
    struct hw_key key;
    struct hw_call_tally *call;
    struct hw_deed deed;
};

/* The collectives on one team. */
struct hw_team_tally {
    uint64_t id;
    struct hw_group *group;
    char name[HW_NAME_SIZE];
    struct hw_flow calls, to_each;
};

struct hw_queue_tally {
    uint64_t early_messages, unexpected_peak, unexpected_bytes_peak, posted_peak;
};

struct hw_tally {
    struct hw_call_tally *current; /* NULL outside calls, and in repeats */
    struct hw_repeat *last_repeat;
    uint64_t timed_since; /* 0 unless the outermost call is being timed */
    uint64_t waited, waited_before;
    bool is_large;
    struct hw_flow *flows[HW_GETS + 1]; /* by rank; tagged messages are counted by their routes */
    unsigned ranks;

    struct hw_queue_tally queues;
    struct hw_map teams; /* by id */
    struct hw_team_tally *last_team;
    struct hw_tally *next;
    atomic_bool is_taken; /* a thread that ends leaves its tally to the next */
    uint64_t sizes[HW_TRAFFIC_KINDS][HW_SIZE_BINS];
    struct hw_repeat repeats[HW_MOST_REPEATED][HW_REPEAT_WAYS];
    struct hw_call_tally calls[HW_MOST_CALLS]; /* the first takes the waits outside calls */
};

extern struct hw_tallies {
    uint64_t since; /* 0 unless a report is being made */
    struct hw_tally *_Atomic first;
    const char *names[HW_MOST_CALLS];
    int name_count;
    atomic_int faces; /* that are observed */
} hw_tallies;

extern _Thread_local struct hw_tally *hw_tally;

void hw_tally_start(void);
/* A name that repeats the last one shares its number. */
int hw_tally_number(const char *name);

HW_COLD struct hw_tally *hw_tally_open(void);
HW_COLD void hw_tally_start_clock(struct hw_tally *tally, const struct hw_call_tally *outer);
HW_COLD void hw_tally_stop_clock(struct hw_tally *tally);
void hw_tally_time_large(struct hw_tally *tally);

HW_INLINE struct hw_tally *hw_tally_here(void) {
    return HW_LIKELY(hw_tally) ? hw_tally : hw_tally_open();
}

/* Returns the call that this one is inside of, as in a handler, for hw_call_end. */
HW_INLINE struct hw_call_tally *hw_call_begin(int number) {
    struct hw_tally *tally = hw_tally_here();
    struct hw_call_tally *outer = tally->current, *call = &tally->calls[number];
    tally->current = call;
    hw_events_mute(HW_LISTENER_REPORT, 0);
    if (HW_UNLIKELY(++call->count >= call->due))
        hw_tally_start_clock(tally, outer);
    return outer;
}

HW_INLINE void hw_call_end(struct hw_call_tally *const *outer) {
    struct hw_tally *tally = hw_tally;
    if (HW_UNLIKELY(tally->timed_since) && !*outer)
        hw_tally_stop_clock(tally);
    tally->current = *outer;
}

HW_INLINE bool hw_tally_is_in_call(void) {
    return HW_UNLIKELY(hw_tally) && hw_tally->current;
}

/* The rest are notes on the current call. Its arguments are unchecked, so any peer may be given. */

/* What a receive has room for. A small message may follow, so the call is not always timed. */
HW_INLINE void hw_tally_room(size_t bytes) {
    struct hw_call_tally *call = hw_tally->current;
    call->bytes += bytes;
    call->last.bytes = bytes;
}

HW_INLINE void hw_tally_bytes(size_t bytes) {
    hw_tally_room(bytes);
    if (HW_UNLIKELY(bytes >= HW_LARGE_TRANSFER))
        hw_tally_time_large(hw_tally);
}

HW_INLINE uint64_t *hw_tally_bin(struct hw_tally *tally, enum hw_traffic kind, size_t bytes) {
    return &tally->sizes[kind == HW_GETS ? HW_ONE_SIDED : kind]
                        [bytes ? 64 - __builtin_clzl(bytes) : 0];
}

HW_INLINE void hw_tally_size(enum hw_traffic kind, size_t bytes) {
    struct hw_tally *tally = hw_tally;
    ++*hw_tally_bin(tally, kind, bytes);
    tally->current->last.kind = kind;
    tally->current->last.has_size = true;
    hw_tally_bytes(bytes);
}

HW_INLINE void hw_tally_flow(struct hw_tally *tally, enum hw_traffic kind, int peer,
                             struct hw_flow flow) {
    if ((unsigned)peer < tally->ranks)
        hw_flow_add(&tally->flows[kind][peer], flow);
}

HW_INLINE void hw_tally_peer(enum hw_traffic kind, int peer, size_t bytes) {
    struct hw_tally *tally = hw_tally;
    hw_tally_flow(tally, kind, peer, (struct hw_flow){1, bytes});
    tally->current->last.peer = peer;
    tally->current->last.has_peer = true;
}

/* An active message, a put, a get or an atomic. */
HW_INLINE void hw_tally_transfer(enum hw_traffic kind, int peer, size_t bytes) {
    hw_tally_peer(kind, peer, bytes);
    hw_tally_size(kind, bytes);
}

/* For a call that waits for receives: looks how many are posted. */
void hw_tally_posted(void);

/* collective.c. The call needs only its sizes. Outside an observed call this does nothing. */
void hw_tally_collective(const struct hw_team *team, const struct hw_coll_call *call);
/* For a call that has one size, per rank. */
void hw_tally_even_collective(const struct hw_team *team, enum hw_coll_kind kind, int root,
                              size_t size);
/* Moves what a team has put off to the flows of its members. */
void hw_tally_spread(struct hw_tally *tally, struct hw_team_tally *team);
