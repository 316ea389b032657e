/* A ring carries frames from one writer to one reader. A frame starts on a cache line, and its
 * stamp, which says that it has arrived, shares that line with the start of its packet.
 *
 * Positions count bytes since the ring was made. A frame that reaches the end of a lap runs on into
 * the overhang, and the next starts a new lap; so no frame is split, and each lap rewrites every
 * line. The reader returns room in large steps, so the writer seldom reads the reader's line. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct hw_frame {
    atomic_uint stamp;
    uint16_t size; /* of the packet */
    uint8_t kind;
    uint8_t lines_read; /* on a shuttle: how far its sender had got in the other direction's ring */
    _Alignas(8) char packet[];
};

enum {
    /* A packet's header of this size puts what follows it on a cache line. */
    HW_PACKET_LINE = HW_CACHE_LINE - sizeof(struct hw_frame),
    HW_PAYLOAD_MAX = 16 * HW_KIB,
    HW_PACKET_MAX = HW_PAYLOAD_MAX + HW_PACKET_LINE + HW_CACHE_LINE,
    HW_FRAME_MAX = sizeof(struct hw_frame) + HW_PACKET_MAX,
    HW_RING_PAYLOAD_MAX = 2 * HW_PAYLOAD_MAX, /* a ring alone takes packets this long */
    HW_RING_SHORT_FRAME = 2 * HW_KIB,
    HW_RING_FRAME_MAX = HW_RING_PAYLOAD_MAX + 2 * HW_CACHE_LINE,
    HW_RING_TRAYS = 8,
    HW_RING_LAP = 512 * HW_KIB,
    HW_RING_ROOM_STEP = HW_RING_LAP / 8,
};

struct hw_ring {
    char frames[HW_RING_LAP + HW_RING_FRAME_MAX];
    HW_OWN_LINE _Atomic uint64_t consumed;
    HW_OWN_LINE char shuttle[HW_CACHE_LINE];                  /* see shuttle.h */
    HW_OWN_LINE char trays[HW_RING_TRAYS][HW_RING_FRAME_MAX]; /* see trays.h */
};

struct hw_ring_writer {
    struct hw_ring *ring;
    uint64_t position;
    uint64_t limit;         /* a lap past `consumed` as last seen; 0 with no ring */
    uint64_t payload_until; /* before here, a line may still start with the last lap's payload */
    bool is_unanswered;     /* nothing has come back since the last frame of several lines */
};

struct hw_ring_reader {
    struct hw_ring *ring;
    uint64_t position, returned;
    size_t last_size;
};

HW_INLINE uint64_t hw_frame_end(uint64_t position, size_t packet_size, size_t lap) {
    uint64_t end = position + hw_round_up(sizeof(struct hw_frame) + packet_size, HW_CACHE_LINE);
    return hw_min(end, (position | (lap - 1)) + 1);
}

HW_INLINE struct hw_frame *hw_ring_frame(struct hw_ring *ring, uint64_t position) {
    return (struct hw_frame *)&ring->frames[position % HW_RING_LAP];
}

HW_INLINE unsigned hw_ring_stamp(uint64_t position) {
    return (unsigned)(position / HW_RING_LAP) + 1;
}

/* Where to write the next packet, or NULL when no room is known. The line after it stays free. */
HW_INLINE void *hw_ring_reserve(const struct hw_ring_writer *writer, size_t size) {
    if (HW_UNLIKELY(hw_frame_end(writer->position, size, HW_RING_LAP) >= writer->limit))
        return NULL;
    struct hw_frame *frame = hw_ring_frame(writer->ring, writer->position);
    /* A long frame's first line is written last. */
    if (size > HW_RING_SHORT_FRAME)
        hw_prefetch_to_write(frame);
    return frame->packet;
}

static inline void hw_ring_find_room(struct hw_ring_writer *writer) {
    /* Acquire: the reader has finished with the frames that will be overwritten. */
    writer->limit =
        atomic_load_explicit(&writer->ring->consumed, memory_order_acquire) + HW_RING_LAP;
}

/* Takes lines that coming frames will need out of the reader's cache, while the program goes on.
 * The next frame's first line is left alone, since the reader polls it. */
HW_INLINE void hw_ring_prepare_next(struct hw_ring_writer *writer, size_t size) {
    if (size <= HW_PACKET_LINE) {
        hw_prefetch_to_write(hw_ring_frame(writer->ring, writer->position + 4 * HW_CACHE_LINE));
        return;
    }
    /* In an exchange this would only hold up the peer's answer. */
    if (writer->is_unanswered && size <= HW_RING_SHORT_FRAME)
        for (size_t at = HW_CACHE_LINE; at < sizeof(struct hw_frame) + size; at += HW_CACHE_LINE)
            hw_prefetch_to_write(hw_ring_frame(writer->ring, writer->position + at));
    writer->is_unanswered = true;
}

HW_INLINE void hw_ring_commit(struct hw_ring_writer *writer, unsigned kind, size_t size) {
    uint64_t position = writer->position;
    uint64_t end = hw_frame_end(position, size, HW_RING_LAP);
    struct hw_frame *frame = hw_ring_frame(writer->ring, position);

    /* Old payload must not pass for the next frame's stamp. The release below orders this too. */
    if (end < writer->payload_until) {
        atomic_uint *next = &hw_ring_frame(writer->ring, end)->stamp;
        if (HW_UNLIKELY(atomic_load_explicit(next, memory_order_relaxed) == hw_ring_stamp(end)))
            atomic_store_explicit(next, hw_ring_stamp(end) - 1, memory_order_relaxed);
    }
    if (size > HW_PACKET_LINE)
        writer->payload_until = end + HW_RING_LAP;
    writer->position = end;

    frame->size = (uint16_t)size;
    frame->kind = (uint8_t)kind;
    atomic_store_explicit(&frame->stamp, hw_ring_stamp(position), memory_order_release);
    hw_ring_prepare_next(writer, size);
}

HW_INLINE const struct hw_frame *hw_ring_peek(const struct hw_ring_reader *reader) {
    struct hw_frame *frame = hw_ring_frame(reader->ring, reader->position);
    /* Acquire pairs with the writer's commit. */
    unsigned stamp = atomic_load_explicit(&frame->stamp, memory_order_acquire);
    return stamp == hw_ring_stamp(reader->position) ? frame : NULL;
}

/* Fetches the next frame's first line while a long frame is being read. */
HW_INLINE void hw_ring_prefetch_next(const struct hw_ring_reader *reader, size_t size) {
    __builtin_prefetch(
        hw_ring_frame(reader->ring, hw_frame_end(reader->position, size, HW_RING_LAP)));
}

/* Watches all the lines that a frame like the last would have, so that they come together with its
 * stamp and not one trip later. */
HW_INLINE void hw_ring_expect(const struct hw_ring_reader *reader) {
    if (reader->last_size > HW_RING_SHORT_FRAME)
        return;
    const char *frame = (const char *)hw_ring_frame(reader->ring, reader->position);
    for (size_t at = HW_PACKET_LINE; at < reader->last_size; at += HW_CACHE_LINE)
        __builtin_prefetch(frame + sizeof(struct hw_frame) + at);
}

/* Steps past the frame. Returns whether that gave room back, which the writer may be awaiting. */
HW_INLINE bool hw_ring_consume(struct hw_ring_reader *reader, size_t size) {
    reader->last_size = size;
    reader->position = hw_frame_end(reader->position, size, HW_RING_LAP);
    if (HW_LIKELY(reader->position - reader->returned < HW_RING_ROOM_STEP))
        return false;
    reader->returned = reader->position;
    atomic_store_explicit(&reader->ring->consumed, reader->position, memory_order_release);
    return true;
}
