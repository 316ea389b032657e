/* Contexts, and ordering on them. */
#include "base/memory.h"
#include "shmem/address.h"

static struct hw_lock lock; /* over the table, and each team's list of contexts */
struct hw_table context_handles;

struct context *context_of(shmem_ctx_t handle, const char *call) {
    require_start(call);
    if (handle == SHMEM_CTX_DEFAULT)
        return &face.context;
    struct context *context = find_context(handle);
    if (HW_LIKELY(context))
        return context;
    if (handle == SHMEM_CTX_INVALID)
        misuse(call, "the context is SHMEM_CTX_INVALID");
    misuse(call, "%p is no context, or one that has been destroyed", (void *)handle);
}

/* Threads' contexts take turns over the lanes, so that their packets share no lock. */
static struct hw_lane *next_lane(void) {
    static atomic_uint turn;
    if (!face.is_threaded || face.is_all_mapped)
        return face.context.lane;
    return hw_lane((int)((atomic_fetch_add(&turn, 1) + 1) % HW_PROGRAM_LANES));
}

static int create(struct team *team, long options, shmem_ctx_t *ctx) {
    *ctx = SHMEM_CTX_INVALID;
    if (!team || options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE))
        return 1;
    struct context *context = hw_allocate_lines(sizeof *context);
    context->lane = next_lane();
    context->team = team;
    hw_guard(&lock);
    context->handle = (shmem_ctx_t)(uintptr_t)hw_table_add(&context_handles, context);
    hw_list_append(&team->contexts, &context->node);
    hw_unguard(&lock);
    *ctx = context->handle;
    return 0;
}

static void destroy(struct context *context) {
    hw_access_flush(context->lane, &context->pending);
    hw_guard(&lock);
    hw_table_remove(&context_handles, (uint32_t)(uintptr_t)context->handle);
    hw_list_remove(&context->node);
    hw_unguard(&lock);
    free(context);
}

void contexts_destroy(struct team *team) {
    HW_LIST_EACH (node, &team->contexts)
        destroy(HW_CONTAINER_OF(node, struct context, node));
}

int shmem_ctx_create(long options, shmem_ctx_t *ctx) {
    return create(team_of(SHMEM_TEAM_WORLD, __func__), options, ctx);
}

int shmem_team_create_ctx(shmem_team_t team, long options, shmem_ctx_t *ctx) {
    return create(team_of(team, __func__), options, ctx);
}

void shmem_ctx_destroy(shmem_ctx_t ctx) {
    if (ctx == SHMEM_CTX_DEFAULT)
        misuse(__func__, "the default context cannot be destroyed");
    if (ctx != SHMEM_CTX_INVALID)
        destroy(context_of(ctx, __func__));
}

int shmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t *team) {
    *team = ctx == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID : context_of(ctx, __func__)->team->handle;
    return ctx == SHMEM_CTX_INVALID;
}

/* A session is a hint that there is no use for: stores cannot be batched, and packets are. */
void shmem_ctx_session_start(shmem_ctx_t ctx, long options,
                             const shmem_ctx_session_config_t *config, long config_mask) {
    (void)options;
    if (config_mask && !config)
        misuse(__func__, "the configuration is NULL, but its mask is %ld", config_mask);
    if (ctx != SHMEM_CTX_INVALID)
        context_of(ctx, __func__);
}

void shmem_ctx_session_stop(shmem_ctx_t ctx) {
    if (ctx != SHMEM_CTX_INVALID)
        context_of(ctx, __func__);
}

void shmem_fence(void) {
    hw_access_fence(face.context.lane, &face.context.pending);
}

void shmem_ctx_fence(shmem_ctx_t ctx) {
    if (ctx == SHMEM_CTX_INVALID)
        return;
    struct context *context = context_of(ctx, __func__);
    hw_access_fence(context->lane, &context->pending);
}

void shmem_quiet(void) {
    hw_access_flush(face.context.lane, &face.context.pending);
}

void shmem_ctx_quiet(shmem_ctx_t ctx) {
    if (ctx == SHMEM_CTX_INVALID)
        return;
    struct context *context = context_of(ctx, __func__);
    hw_access_flush(context->lane, &context->pending);
}

static void quiet_pes(shmem_ctx_t ctx, const int *pes, size_t count, const char *call) {
    if (count == 0 || ctx == SHMEM_CTX_INVALID)
        return;
    struct context *context = context_of(ctx, call);
    for (size_t i = 0; i < count; i++)
        hw_access_flush_peer(context->lane, &context->pending, world_pe(ctx, pes[i], call));
}

void shmem_pe_quiet(const int *target_pes, size_t npes) {
    quiet_pes(SHMEM_CTX_DEFAULT, target_pes, npes, __func__);
}

void shmem_ctx_pe_quiet(shmem_ctx_t ctx, const int *target_pes, size_t npes) {
    quiet_pes(ctx, target_pes, npes, __func__);
}
