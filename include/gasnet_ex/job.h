/* Starting and ending a job, what there is to know about it, and handler-safe locks. */
#pragma once

#include "objects.h"

GASNETT_BEGIN_EXTERNC

#define GASNET_OK 0
#define GASNET_ERR_NOT_INIT 10001
#define GASNET_ERR_RESOURCE 10002
#define GASNET_ERR_BAD_ARG 10003
#define GASNET_ERR_NOT_READY 10004
#define GASNET_ERR_BARRIER_MISMATCH 10005

const char *gasnet_ErrorName(int error);
const char *gasnet_ErrorDesc(int error);

/* There is one library, so a client says at start-up how it was compiled. */
enum { GASNETI_MODE_THREADS = 1, GASNETI_MODE_CHECKS = 2 };

#if defined(GASNET_PAR)
#define GASNETI_THREAD_MODEL "PAR"
#elif defined(GASNET_PARSYNC)
#define GASNETI_THREAD_MODEL "PARSYNC"
#else
#define GASNETI_THREAD_MODEL "SEQ"
#endif

#ifdef GASNET_SEQ
#define GASNETI_THREADS 0
#define GASNETT_MAX_THREADS 1
#else
#define GASNETI_THREADS GASNETI_MODE_THREADS
#define GASNETT_MAX_THREADS 256 /* for sizing arrays; Hawser itself sets no limit */
#endif

#ifdef GASNET_DEBUG
#define GASNETI_MODE (GASNETI_THREADS | GASNETI_MODE_CHECKS)
#else
#define GASNETI_MODE GASNETI_THREADS
#endif

int gasneti_start(gex_Client_t *client, gex_EP_t *ep, gex_TM_t *tm, const char *name,
                  gex_Flags_t flags, int mode);

GASNETT_INLINE(gex_Client_Init)
int gex_Client_Init(gex_Client_t *client, gex_EP_t *ep, gex_TM_t *tm, const char *name,
                    const int *argc, char ***argv, gex_Flags_t flags) {
    GASNETT_UNUSED_ARGS2(argc, argv);
    return gasneti_start(client, ep, tm, name, flags, GASNETI_MODE);
}

GASNETT_NORETURN void gasnet_exit(int status);

/* The first team, which the calls of GASNet-1 imply. */
extern gex_TM_t gasneti_world;

#define gasnet_getenv gasnett_getenv

typedef const struct gasneti_rank_info { gex_Rank_t gex_jobrank; } gex_RankInfo_t;

typedef struct {
    const char *gex_device_list;
    unsigned gex_thread_roles;
    void *(*gex_progress_fn)(void *);
    void *gex_progress_arg;
} gex_ProgressThreadInfo_t;

#define GEX_THREAD_ROLE_RCV (1U << 0)
#define GEX_THREAD_ROLE_SND (1U << 1)

gex_Rank_t gex_System_QueryJobRank(void);
gex_Rank_t gex_System_QueryJobSize(void);
void gex_System_QueryNbrhdInfo(gex_RankInfo_t **members, gex_Rank_t *count, gex_Rank_t *own_index);
void gex_System_QueryHostInfo(gex_RankInfo_t **members, gex_Rank_t *count, gex_Rank_t *own_index);
void gex_System_QueryMyPosition(gex_Rank_t *nbrhd_count, gex_Rank_t *nbrhd, gex_Rank_t *host_count,
                                gex_Rank_t *host);
uint64_t gex_System_QueryMaxThreads(void);
int gex_System_QueryHiddenAMConcurrencyLevel(void);
int gex_System_QueryProgressThreads(gex_Client_t client, unsigned *count,
                                    const gex_ProgressThreadInfo_t **threads, gex_Flags_t flags);
int gex_System_GetVerboseErrors(void);
void gex_System_SetVerboseErrors(int enable);

typedef struct {
    gex_Rank_t host, supernode;
} gasnet_nodeinfo_t;

int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count);

typedef gasnett_mutex_t gex_HSL_t;
#define GEX_HSL_INITIALIZER GASNETT_MUTEX_INITIALIZER

void gex_HSL_Init(gex_HSL_t *hsl);
void gex_HSL_Destroy(gex_HSL_t *hsl);
void gex_HSL_Lock(gex_HSL_t *hsl);
void gex_HSL_Unlock(gex_HSL_t *hsl);
int gex_HSL_Trylock(gex_HSL_t *hsl);

/* Hawser finds a thread's state faster than a client could hand it over. */
typedef void *gasnet_threadinfo_t;
#define GASNET_GET_THREADINFO() ((gasnet_threadinfo_t)0)
#define GASNET_POST_THREADINFO(info) ((void)(info))
#define GASNET_BEGIN_FUNCTION() ((void)0)

#define GASNET_BARRIERFLAG_ANONYMOUS 1
#define GASNET_BARRIERFLAG_MISMATCH 2
#define GASNET_BARRIERFLAG_UNNAMED 4

void gasnet_barrier_notify(int id, int flags);
int gasnet_barrier_wait(int id, int flags);
int gasnet_barrier_try(int id, int flags);
int gasnet_barrier(int id, int flags);
/* Returns 0, and the id, if the last barrier had one. */
int gasnet_barrier_result(int *id);

GASNETT_END_EXTERNC
