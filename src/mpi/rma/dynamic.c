/* Dynamic windows. The region is the whole address space, and admits only the attached pieces.
 *
 * An origin asks the target once for each piece that it touches, and remembers the answer. So it
 * can refuse a bad address in the call, and reach a piece from MPI_Alloc_mem directly. A piece is a
 * hw_target, in a search tree in which ranges that overlap count as equal. */
#include "mpi/rma/window.h"

#include <search.h>

enum { LISTED_BLOCKS = 64 }; /* taken from a layout at a time */

static int compare_pieces(const void *left, const void *right) {
    const struct hw_card *a = &((const struct hw_target *)left)->card;
    const struct hw_card *b = &((const struct hw_target *)right)->card;
    if (a->address < b->address)
        return b->address - a->address >= a->size ? -1 : 0;
    return a->address - b->address >= b->size;
}

static struct hw_target *overlapping(void *const *tree, uint64_t address, uint64_t size) {
    struct hw_target key = {.card = {.address = address, .size = size}};
    struct hw_target **node = tfind(&key, tree, compare_pieces);
    return node ? *node : NULL;
}

static void add_piece(void **tree, const struct hw_target *piece) {
    if (!tsearch(hw_duplicate(piece, sizeof *piece), tree, compare_pieces))
        hw_fatal("out of memory");
}

static void remove_piece(void **tree, struct hw_target *piece) {
    tdelete(piece, tree, compare_pieces);
    free(piece);
}

/* The target's side. */

static struct hw_card find(struct hw_region *region, size_t address) {
    struct window *window = HW_CONTAINER_OF(region, struct window, data_region);
    hw_lock_take(&window->pieces_lock);
    const struct hw_target *piece = overlapping(&window->pieces, address, 1);
    struct hw_card card = piece ? piece->card : (struct hw_card){0};
    hw_lock_release(&window->pieces_lock);
    return card;
}

static bool admits(struct hw_region *region, size_t address, size_t size) {
    for (size_t end = address + size; address < end;) {
        struct hw_card card = find(region, address);
        if (!card.size)
            return false;
        address = card.address + card.size;
    }
    return true;
}

void dynamic_open(struct window *window) {
    hw_region_open(&window->data_region, NULL, SIZE_MAX, 0);
    window->data_region.admits = admits;
    window->data_region.find = find;
}

void dynamic_close(struct window *window) {
    tdestroy(window->pieces, free);
    for (int rank = 0; rank < window->size; rank++)
        tdestroy(window->members[rank].known_pieces, free);
}

#define REQUIRE_DYNAMIC(window)                                                     \
    REQUIRE(window, (window)->flavor == MPI_WIN_FLAVOR_DYNAMIC, MPI_ERR_RMA_FLAVOR, \
            "the window did not come from MPI_Win_create_dynamic")

int PMPI_Win_attach(MPI_Win win, void *base, MPI_Aint size) {
    struct window *window = NEED_WINDOW(win);
    REQUIRE_DYNAMIC(window);
    REQUIRE_NOT_NEGATIVE(window, size, MPI_ERR_SIZE);
    REQUIRE(window, base || size == 0, MPI_ERR_BASE, "base is NULL, but size is %ld", size);
    struct hw_target piece = {.card = {.address = (uintptr_t)base, .size = (uint64_t)size}};
    hw_mappable_find(base, (size_t)size, &piece.card.place);

    hw_lock_take(&window->pieces_lock);
    const struct hw_target *found =
        size ? overlapping(&window->pieces, piece.card.address, piece.card.size) : NULL;
    struct hw_card clash = found ? found->card : (struct hw_card){0};
    if (size == 0)
        window->empty_pieces++;
    else if (!found)
        add_piece(&window->pieces, &piece);
    hw_lock_release(&window->pieces_lock);
    REQUIRE(window, !clash.size, MPI_ERR_RMA_ATTACH,
            "%ld bytes at %p overlap the %lu that are attached at %#lx", size, base, clash.size,
            clash.address);
    return MPI_SUCCESS;
}

int PMPI_Win_detach(MPI_Win win, const void *base) {
    struct window *window = NEED_WINDOW(win);
    REQUIRE_DYNAMIC(window);
    bool was_attached = true;
    hw_lock_take(&window->pieces_lock);
    struct hw_target *piece = overlapping(&window->pieces, (uintptr_t)base, 1);
    if (piece && piece->card.address == (uintptr_t)base)
        remove_piece(&window->pieces, piece);
    else if (window->empty_pieces)
        window->empty_pieces--;
    else
        was_attached = false;
    hw_lock_release(&window->pieces_lock);
    REQUIRE(window, was_attached, MPI_ERR_BASE, "no memory is attached at %p", base);
    window->control->detachments++;
    return MPI_SUCCESS;
}

/* The origin's side. It learns of a detach at once if the member's control is mapped, and else at
 * the next epoch. Until then, the target refuses a packet for memory that has gone. */

static void forget_if_stale(const struct window *window, struct member *member) {
    uint64_t version = hw_target_is_direct(&member->control, 0, 0)
                           ? ((struct control *)member->control.base)->detachments
                           : window->epochs;
    if (version == member->known_version)
        return;
    member->known_version = version;
    tdestroy(member->known_pieces, free);
    member->known_pieces = NULL;
}

static bool recall(struct window *window, struct member *member, uint64_t address,
                   struct hw_target *piece) {
    hw_guard(&window->guard);
    forget_if_stale(window, member);
    const struct hw_target *known = overlapping(&member->known_pieces, address, 1);
    if (known)
        *piece = *known;
    hw_unguard(&window->guard);
    return known;
}

static bool learn(struct window *window, int rank, uint64_t address, struct hw_target *piece) {
    struct member *member = &window->members[rank];
    struct hw_card card = rank == window->comm->team->rank
                              ? find(&window->data_region, address)
                              : hw_target_find(&member->data, address, window->lane);
    if (!card.size)
        return false;
    hw_target_connect(piece, member->data.peer, &card);
    hw_target_map(piece);
    piece->lock = member->data.lock;
    hw_guard(&window->guard);
    for (struct hw_target *stale;
         (stale = overlapping(&member->known_pieces, card.address, card.size));)
        remove_piece(&member->known_pieces, stale);
    add_piece(&member->known_pieces, piece);
    hw_unguard(&window->guard);
    return true;
}

static bool find_piece(struct window *window, int rank, uint64_t address, struct hw_target *piece) {
    return recall(window, &window->members[rank], address, piece) ||
           learn(window, rank, address, piece);
}

/* A block may run on into a piece that was attached next to its first. */
static int check_block(struct window *window, int rank, struct iovec block) {
    uint64_t start = (uintptr_t)block.iov_base;
    for (uint64_t address = start; address - start < block.iov_len;) {
        struct hw_target piece;
        REQUIRE(window, find_piece(window, rank, address, &piece), MPI_ERR_RMA_RANGE,
                "%zu bytes at %#lx reach %#lx, where rank %d has attached no memory", block.iov_len,
                start, address, rank);
        address = piece.card.address + piece.card.size;
    }
    return MPI_SUCCESS;
}

static int check_blocks(struct window *window, int rank, const struct hw_buffer *there) {
    for (size_t done = 0; done < there->size;) {
        struct iovec blocks[LISTED_BLOCKS];
        size_t count = LISTED_BLOCKS;
        done += hw_buffer_blocks(there, done, there->size - done, blocks, &count);
        for (size_t i = 0; i < count; i++)
            TRY(check_block(window, rank, blocks[i]));
    }
    return MPI_SUCCESS;
}

int dynamic_resolve(struct window *window, int rank, const struct hw_buffer *there,
                    struct hw_target *piece, bool *is_scattered) {
    struct hw_span span = hw_buffer_span(there);
    uint64_t first = (uintptr_t)there->base + (uint64_t)span.low;
    size_t size = (size_t)span.high - (size_t)span.low;
    *is_scattered = !find_piece(window, rank, first, piece) ||
                    !hw_target_holds(piece, first - piece->card.address, size);
    if (!*is_scattered)
        return MPI_SUCCESS;
    TRY(check_blocks(window, rank, there));
    REQUIRE(window, hw_target_holds(&window->members[rank].data, first, size), MPI_ERR_RMA_RANGE,
            "the target datatype reaches from %#lx past the end of memory", first);
    return MPI_SUCCESS;
}
