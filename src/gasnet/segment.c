/* Segments and their limits, and the one kind of memory. */
#include "base/host.h"
#include "base/memory.h"
#include "gasnet/face.h"

#include <gasnet_mk.h>

static const char limit_variable[] = "GASNET_MAX_SEGSIZE";
static uint64_t local_limit, global_limit;

void segments_start(struct hw_team *world) {
    local_limit = gasnett_getenv_memsize_withdefault(limit_variable, "1.0/H", GASNET_PAGESIZE, 0,
                                                     hw_host_memory_limit(NULL),
                                                     (uint64_t)hw_job.host_ranks, 0);
    hw_coll_allreduce(world, &global_limit, &local_limit, 1, HW_OP_MIN, HW_UINT64);
}

uintptr_t gasnet_getMaxLocalSegmentSize(void) {
    require_start(__func__);
    return local_limit;
}

uintptr_t gasnet_getMaxGlobalSegmentSize(void) {
    require_start(__func__);
    return global_limit;
}

static gex_Segment_t open_segment(void *base, size_t size, bool owns_memory) {
    gex_Segment_t segment = hw_allocate_zeroed(1, sizeof *segment);
    hw_region_open(&segment->region, base, size, 0);
    segment->owns_memory = owns_memory;
    return segment;
}

/* Clients count on fresh pages. */
static gex_Segment_t allocate_segment(size_t size, int ranks, struct hw_refusal *refusal) {
    size = hw_max(size, hw_round_up(hw_max(size, 1), GASNET_PAGESIZE));
    void *base = hw_mappable_allocate(size, GASNET_PAGESIZE, ranks, refusal);
    if (!base)
        return NULL;
    hw_mappable_zero(base, size);
    return open_segment(base, size, true);
}

/* What this host's ranks ask for in all, as a multiple of this rank's request. */
static int count_requests_like(uint64_t size, struct hw_team *team) {
    uint64_t *sizes = hw_allocate_zeroed((size_t)team->size, sizeof *sizes);
    hw_coll_allgather(team, sizes, &size, sizeof size);
    double total = 0;
    for (int rank = 0; rank < team->size; rank++)
        if (is_on_this_host(hw_team_peer(team, rank)))
            total += (double)hw_min(sizes[rank], size);
    free(sizes);
    return size ? (int)(total / (double)size) : 1;
}

int gex_Segment_Attach(gex_Segment_t *segment, gex_TM_t tm, uintptr_t size) {
    enter(__func__);
    struct hw_team *team = core_of(tm, __func__);
    if (tm->endpoint->segment)
        return refuse(GASNET_ERR_NOT_INIT, __func__, "the endpoint has a segment already");
    /* The other ranks go on without asking how this one fared, so a failure ends the job. */
    if (size > local_limit && gasnett_getenv(limit_variable))
        hw_fatal("cannot attach a segment of %zu bytes: %s allows %zu", size, limit_variable,
                 local_limit);
    struct hw_refusal refusal;
    gex_Segment_t attached = allocate_segment(size, count_requests_like(size, team), &refusal);
    if (!attached)
        hw_fatal("cannot attach a segment: %s", refusal.text);
    if (segment)
        *segment = attached;
    gex_EP_BindSegment(tm->endpoint, attached, 0);
    return gex_EP_PublishBoundSegment(tm, &tm->endpoint, 1, 0);
}

int gex_Segment_Create(gex_Segment_t *segment, gex_Client_t client, gex_Addr_t address,
                       uintptr_t size, gex_MK_t kind, gex_Flags_t flags) {
    enter(__func__);
    if (!segment || !client || flags)
        return refuse(GASNET_ERR_BAD_ARG, __func__, "an argument is NULL, or the flags are not 0");
    if (kind != GEX_MK_HOST)
        return refuse(GASNET_ERR_BAD_ARG, __func__, "the kind of memory is not GEX_MK_HOST");
    if (size == 0)
        return refuse(GASNET_ERR_BAD_ARG, __func__, "a segment cannot be empty");
    struct hw_refusal refusal = {0};
    *segment = address ? open_segment(address, size, false) : allocate_segment(size, 1, &refusal);
    return *segment ? GASNET_OK : refuse(GASNET_ERR_RESOURCE, __func__, "%s", refusal.text);
}

void gex_Segment_Destroy(gex_Segment_t segment, gex_Flags_t flags) {
    (void)flags;
    enter(__func__);
    if (!segment)
        misuse(__func__, "the segment is GEX_SEGMENT_INVALID");
    void *base = segment->region.base;
    endpoints_unbind(segment);
    hw_region_close(&segment->region);
    if (segment->owns_memory)
        hw_mappable_free(base);
    free(segment);
}

gex_Client_t gex_Segment_QueryClient(gex_Segment_t segment) {
    (void)segment;
    return &face.client;
}

gex_Flags_t gex_Segment_QueryFlags(gex_Segment_t segment) {
    (void)segment;
    return 0;
}

void *gex_Segment_QueryAddr(gex_Segment_t segment) {
    return segment->region.base;
}

uintptr_t gex_Segment_QuerySize(gex_Segment_t segment) {
    return segment->region.card.size;
}

void gex_Segment_SetCData(gex_Segment_t segment, const void *data) {
    segment->data = (void *)data;
}

void *gex_Segment_QueryCData(gex_Segment_t segment) {
    return segment->data;
}

int gex_MK_Create(gex_MK_t *kind, gex_Client_t client, const gex_MK_Create_args_t *arguments,
                  gex_Flags_t flags) {
    GASNETT_UNUSED_ARGS4(kind, client, arguments, flags);
    return refuse(GASNET_ERR_BAD_ARG, __func__, "Hawser has no kind of memory but GEX_MK_HOST");
}

void gex_MK_Destroy(gex_MK_t kind, gex_Flags_t flags) {
    GASNETT_UNUSED_ARGS2(kind, flags);
    misuse(__func__, "the kind does not come from gex_MK_Create");
}
