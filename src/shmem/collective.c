#include "shmem/collective.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "coll/mapped.h"
#include "shmem/address.h"

/* From these sizes on, working in the PEs' own buffers is worth two barriers, even if they have
 * just been written. */
enum {
    DIRECT_EXCHANGE = 4 * HW_KIB,
    DIRECT_BROADCAST = 16 * HW_KIB,
    DIRECT_REDUCTION = 16 * HW_KIB
};

enum { STAGE_SIZE = 4 * HW_KIB };

bool all_agree(struct hw_team *team, uint64_t hash, bool is_willing) {
    /* Where two hashes differ, a bit comes out set in both halves. */
    uint64_t halves = is_willing ? ~hash << 32 | (uint32_t)hash : UINT64_MAX;
    hw_coll_allreduce(team, &halves, &halves, 1, HW_OP_BIT_OR, HW_UINT64);
    return !(halves & halves >> 32);
}

static void check_buffers(void *dest, size_t dest_size, const void *source, size_t source_size,
                          const char *call) {
    require_symmetric(dest, dest_size, call);
    require_readable(source, source_size, call);
}

void shmem_barrier_all(void) {
    require_start(__func__);
    complete_default_context();
    hw_coll_barrier(face.world.core);
}

void shmem_sync_all(void) {
    require_start(__func__);
    hw_coll_barrier(face.world.core);
}

int shmem_team_sync(shmem_team_t team) {
    struct hw_team *core = core_team(team, __func__);
    if (!core)
        return 1;
    hw_coll_barrier(core);
    return 0;
}

void shmem_barrier(int PE_start, int logPE_stride, int PE_size, long *pSync) {
    struct hw_team *team = active_set(PE_start, logPE_stride, PE_size, pSync, __func__);
    if (!team)
        return;
    complete_default_context();
    hw_coll_barrier(team);
}

void(shmem_sync)(int PE_start, int logPE_stride, int PE_size, long *pSync) {
    struct hw_team *team = active_set(PE_start, logPE_stride, PE_size, pSync, __func__);
    if (team)
        hw_coll_barrier(team);
}

/* Whether all PEs are willing, can map each other's `dest`, and have passed the same one and the
 * same hash. If so they have met, and the caller ends its writes with a barrier. */
static bool may_write_to_all(struct hw_team *team, const void *dest, uint64_t hash,
                             bool is_willing) {
    if (!face.is_all_mapped || team->size == 1)
        return false;
    for (int rank = 0; rank < team->size && is_willing; rank++)
        is_willing = mapped_at(dest, hw_team_peer(team, rank));
    return all_agree(team, hw_mix(symmetric_name(dest), hash), is_willing);
}

int broadcast(const char *call, struct hw_team *team, void *dest, const void *source, size_t size,
              int root, bool writes_root) {
    if (!team)
        return 1;
    if (root < 0 || root >= team->size)
        misuse(call, "root %d is out of range: PEs 0 to %d take part", root, team->size - 1);
    check_buffers(dest, size, source, size, call);
    /* With more readers, the root would copy for each in turn. */
    if (size >= DIRECT_BROADCAST && team->size == 2 &&
        may_write_to_all(team, dest, hw_mix(size, (uint64_t)root), true)) {
        if (team->rank == root)
            hw_access_copy(mapped_at(dest, hw_team_peer(team, !root)), source, size);
        hw_coll_barrier(team);
    } else {
        hw_coll_broadcast(team, team->rank == root ? (void *)source : dest, size, root);
    }
    if (team->rank == root && writes_root && dest != source)
        hw_access_copy(dest, source, size);
    return 0;
}

static bool are_apart(const char *one, size_t one_size, const char *other, size_t other_size) {
    return (uintptr_t)one + one_size <= (uintptr_t)other ||
           (uintptr_t)other + other_size <= (uintptr_t)one;
}

/* Each PE writes its part of every `dest`, which takes half as long as fetching between distant
 * cores. The parts of `source` are `step` bytes apart. False on every PE if some could not. */
static bool exchange_directly(struct hw_team *team, char *dest, struct blocks to,
                              const char *source, struct blocks from, size_t step) {
    if (!may_write_to_all(team, dest, to.span, are_apart(dest, to.span, source, from.span)))
        return false;
    for (int turn = 1; turn <= team->size; turn++) {
        int rank = (team->rank + turn) % team->size;
        char *part = mapped_at(dest, hw_team_peer(team, rank)) +
                     (size_t)team->rank * to.count * (size_t)to.stride;
        if (to.count > 1)
            hw_copy_strided(part, to.stride, source + (size_t)rank * step, from.stride, to.size,
                            to.count);
        else
            hw_access_copy(part, source + (size_t)rank * step, to.size);
    }
    hw_coll_barrier(team);
    return true;
}

/* One PE's part of a buffer of `span` bytes. */
static struct blocks one_block(size_t size, size_t span) {
    return (struct blocks){.size = size, .count = 1, .stride = (ptrdiff_t)size, .span = span};
}

int collect(const char *call, struct hw_team *team, void *dest, const void *source, size_t size) {
    if (!team)
        return 1;
    require_readable(source, size, call);
    size_t *sizes = hw_allocate((size_t)team->size * sizeof *sizes);
    struct hw_buffer *parts = hw_allocate((size_t)team->size * sizeof *parts);
    size_t total = 0;
    hw_coll_allgather(team, sizes, &size, sizeof size);
    for (int rank = 0; rank < team->size; total += sizes[rank++])
        parts[rank] = hw_bytes((void *)((uintptr_t)dest + total), sizes[rank]);
    require_symmetric(dest, total, call);
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_ALLGATHER,
                                             .is_uneven = true,
                                             .send.buffer = hw_bytes(source, size),
                                             .receive = hw_parts_listed(parts)});
    free(parts);
    free(sizes);
    return 0;
}

int fcollect(const char *call, struct hw_team *team, void *dest, const void *source, size_t size) {
    if (!team)
        return 1;
    size_t total = bytes_of((size_t)team->size, size);
    check_buffers(dest, total, source, size, call);
    if (size < DIRECT_EXCHANGE ||
        !exchange_directly(team, dest, one_block(size, total), source, one_block(size, size), 0))
        hw_coll_allgather(team, dest, source, size);
    return 0;
}

int alltoall(const char *call, struct hw_team *team, void *dest, const void *source, size_t size) {
    if (!team)
        return 1;
    size_t total = bytes_of((size_t)team->size, size);
    check_buffers(dest, total, source, total, call);
    if (size >= DIRECT_EXCHANGE &&
        exchange_directly(team, dest, one_block(size, total), source, one_block(size, total), size))
        return 0;
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                                             .is_in_place = dest == source && size,
                                             .send = hw_parts_packed(source, size),
                                             .receive = hw_parts_packed(dest, size)});
    return 0;
}

/* Parts like the blocks, which go on at the same stride. */
static struct hw_parts strided_parts(const void *base, struct blocks blocks,
                                     const struct hw_layout **layout) {
    *layout = blocks_layout(&blocks);
    return (struct hw_parts){.buffer = hw_items(base, 1, *layout),
                             .stride = (ptrdiff_t)blocks.count * blocks.stride};
}

/* Short strided parts take one round when packed, and need no layouts. */
static void exchange_staged(struct hw_team *team, void *dest, struct blocks to, const void *source,
                            struct blocks from) {
    char out[STAGE_SIZE], in[STAGE_SIZE];
    size_t part = to.count / (size_t)team->size * to.size;
    hw_copy_strided(out, (ptrdiff_t)from.size, source, from.stride, from.size, from.count);
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                                             .send = hw_parts_packed(out, part),
                                             .receive = hw_parts_packed(in, part)});
    hw_copy_strided(dest, to.stride, in, (ptrdiff_t)to.size, to.size, to.count);
}

int alltoalls(const char *call, struct hw_team *team, void *dest, const void *source,
              ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count, size_t element) {
    if (!team || count == 0)
        return alltoall(call, team, dest, source, 0);
    if (dest_stride < 1 || source_stride < 1)
        misuse(call, "the strides are %td and %td, but must be 1 or more", dest_stride,
               source_stride);
    size_t total = bytes_of((size_t)team->size, count);
    struct blocks to = blocks_of(dest_stride, 1, total, element, call);
    struct blocks from = blocks_of(source_stride, 1, total, element, call);
    check_buffers(dest, to.span, source, from.span, call);
    if (total * element <= STAGE_SIZE) {
        exchange_staged(team, dest, to, source, from);
        return 0;
    }
    to.count = from.count = count;
    if (exchange_directly(team, dest, to, source, from, count * (size_t)from.stride))
        return 0;
    const struct hw_layout *to_layout, *from_layout;
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_ALLTOALL,
                                             .send = strided_parts(source, from, &from_layout),
                                             .receive = strided_parts(dest, to, &to_layout)});
    hw_layout_release(to_layout);
    hw_layout_release(from_layout);
    return 0;
}

/* False on every PE unless all can map the buffers, and have passed the same ones. */
static bool reduce_directly(struct hw_team *team, void *dest, const void *source, size_t count,
                            enum hw_op op, enum hw_type type) {
    struct hw_mapped_buffers *buffers = hw_allocate((size_t)team->size * sizeof *buffers);
    bool are_mapped = true;
    for (int rank = 0; rank < team->size; rank++) {
        buffers[rank].input = mapped_at(source, hw_team_peer(team, rank));
        buffers[rank].output = mapped_at(dest, hw_team_peer(team, rank));
        are_mapped &= buffers[rank].input && buffers[rank].output;
    }
    uint64_t hash = hw_mix(hw_mix(symmetric_name(dest), symmetric_name(source)), count);
    bool is_agreed = all_agree(team, hw_mix(hash, op * HW_TYPE_COUNT + type), are_mapped);
    if (is_agreed) {
        struct hw_reduction reduction = hw_reduction_of(op, type);
        hw_coll_reduce_share(team, buffers, count, &reduction);
        hw_coll_barrier(team);
    }
    free(buffers);
    return is_agreed;
}

int reduce(const char *call, struct hw_team *team, void *dest, const void *source, size_t count,
           enum hw_op op, enum hw_type type) {
    if (!team)
        return 1;
    size_t size = bytes_of(count, hw_type_size(type));
    check_buffers(dest, size, source, size, call);
    bool is_worth_trying = size >= DIRECT_REDUCTION && face.is_all_mapped && team->size > 1;
    if (!is_worth_trying || !reduce_directly(team, dest, source, count, op, type))
        hw_coll_allreduce(team, dest, source, count, op, type);
    return 0;
}

int scan(const char *call, struct hw_team *team, void *dest, const void *source, size_t count,
         bool is_exclusive, enum hw_type type) {
    if (!team)
        return 1;
    size_t size = bytes_of(count, hw_type_size(type));
    check_buffers(dest, size, source, size, call);
    struct hw_reduction sum = hw_reduction_of(HW_OP_SUM, type);
    hw_coll_run(team,
                &(struct hw_coll_call){.kind = is_exclusive ? HW_COLL_EXCLUSIVE_SCAN : HW_COLL_SCAN,
                                       .send.buffer = hw_bytes(source, size),
                                       .receive.buffer = hw_bytes(dest, size),
                                       .reduction = &sum});
    if (is_exclusive && team->rank == 0 && size)
        memset(dest, 0, size);
    return 0;
}
