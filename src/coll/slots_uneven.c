/* An alltoall on slots whose parts differ in size. Each post starts with a table that tells every
 * reader where its piece is. A poster divides the room among the parts that it really sends, and
 * says how many rounds it needs; as all ranks read all posts, they agree on the largest number.
 * `done` and `size` count rounds here. */
#include "coll/slots.h"

struct entry {
    uint64_t part_size;
    uint32_t at, piece; /* the reader's piece is at `at` behind the table; `piece` is a full one */
};

static size_t table_size(const struct hw_slots *slots) {
    return (size_t)(slots->size - 1) * sizeof(struct entry);
}

static size_t piece_size(const struct hw_slots_call *call, size_t part_size, size_t piece) {
    size_t sent = call->done * piece;
    return part_size > sent ? hw_min(part_size - sent, piece) : 0;
}

/* Returns the rounds that this rank's parts need, and the bytes of the present one. */
static size_t survey(struct hw_slots_call *call, size_t *bytes) {
    const struct hw_slots *slots = call->slots;
    size_t count = 0;
    size_t largest = 0;
    *bytes = 0;
    for (int rank = 0; rank < slots->size; rank++) {
        size_t size = rank == slots->rank ? 0 : hw_part(&call->call->send, rank).size;
        count += size > 0;
        largest = hw_max(largest, size);
        *bytes += size;
    }
    size_t room = HW_POST_MAX - table_size(slots);
    call->piece = largest;
    if (*bytes <= room && call->done == 0)
        return 1;
    if (*bytes > room)
        call->piece = room / count;
    *bytes = 0;
    for (int rank = 0; rank < slots->size; rank++)
        if (rank != slots->rank)
            *bytes += piece_size(call, hw_part(&call->call->send, rank).size, call->piece);
    return largest ? (largest + call->piece - 1) / call->piece : 1;
}

static bool post_pieces(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    size_t bytes;
    size_t rounds = survey(call, &bytes);
    char *payload = hw_slots_reserve(call, table_size(slots) + bytes);
    if (!payload)
        return false;
    struct entry *entry = (struct entry *)payload;
    size_t at = 0;
    for (int rank = 0; rank < slots->size; rank++) {
        if (rank == slots->rank)
            continue;
        struct hw_buffer part = hw_part(&asked->send, rank);
        size_t size = piece_size(call, part.size, call->piece);
        *entry++ = (struct entry){part.size, (uint32_t)at, (uint32_t)call->piece};
        hw_slots_pack(slots, payload + table_size(slots) + at, &part, call->done * call->piece,
                      size);
        at += size;
    }
    hw_slots_post(call, rounds, HW_EVERY_RANK);
    call->size = hw_max(call->size, rounds);
    if (call->done == 0)
        hw_copy_own_part(slots->team, asked, call->signature.what,
                         hw_part(&asked->receive, slots->rank), hw_part(&asked->send, slots->rank));
    return true;
}

static bool take_pieces(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    if (!hw_slots_await(call, 0, slots->size))
        return false;
    for (int rank = 0; rank < slots->size; rank++) {
        if (rank == slots->rank)
            continue;
        struct hw_post post = hw_slots_read(slots, rank);
        struct entry entry = ((struct entry *)post.payload)[hw_index_in_post(rank, slots->rank)];
        struct hw_buffer part = hw_part(&call->call->receive, rank);
        if (HW_UNLIKELY(entry.part_size != part.size))
            hw_mismatch_of_size(slots->team, call->call, call->signature.what, rank, part.size,
                                entry.part_size);
        hw_slots_unpack(slots, &part, call->done * entry.piece,
                        post.payload + table_size(slots) + entry.at,
                        piece_size(call, hw_min(entry.part_size, part.size), entry.piece));
        call->size = hw_max(call->size, post.size);
    }
    call->done++;
    return true;
}

const struct hw_slots_algorithm hw_slots_uneven_alltoall = {post_pieces, take_pieces};
