/* The calls that gasnet_diagnostic.c communicates by, each on the core's own primitive: a segment
 * is a region, an operation a completion, a progress function a task, and a request a packet.
 * diagnostic_main.c defines them. */
#pragma once

#include "core/lane.h"

#include <gasnet_tools.h>

enum { GASNET_OK, GASNET_ERR_NOT_READY };
enum { TEST_SEGSZ = 256 * HW_KIB };

typedef struct {
    void *addr;
    uintptr_t size;
} gasnet_seginfo_t;

int gasnet_mynode(void);
int gasnet_nodes(void);
void gasnet_AMPoll(void);
void barrier_of_ranks(void);

#define gasnet_hsl_t gasnett_mutex_t
#define GASNET_HSL_INITIALIZER GASNETT_MUTEX_INITIALIZER
#define gasnet_hsl_lock gasnett_mutex_lock
#define gasnet_hsl_unlock gasnett_mutex_unlock

/* Given -1, this tests a second region that lies apart from the client's. */
typedef int gasneti_auxseg_request_t;
gasneti_auxseg_request_t gasneti_auxseg_dummy(gasnet_seginfo_t *order);

/* Operations. An explicit one counts as a put. */

enum { PUTS, GETS };
typedef const struct operations gasneti_eop_t, gasneti_iop_t;
typedef struct operations *gasnet_handle_t;

#define GASNETI_HAVE_EOP_INTERFACE 1
#define GASNET_BEGIN_FUNCTION() ((void)0)
#define GASNETE_THREAD_GET
#define GASNETE_THREAD_GET_ALONE
gasneti_eop_t *gasneti_eop_create(void);
gasneti_iop_t *gasneti_iop_register(int count, int kind);
void gasneti_iop_markdone(gasneti_iop_t *operations, int count, int kind);
#define gasneti_eop_markdone(operation) gasneti_iop_markdone(operation, 1, PUTS)
#define gasneti_eop_to_handle(operation) ((gasnet_handle_t)(operation))

int gasnet_try_syncnb(gasnet_handle_t handle);
int try_implicit(int kind);
#define gasnet_try_syncnbi_puts() try_implicit(PUTS)
#define gasnet_try_syncnbi_gets() try_implicit(GETS)
#define gasnet_try_syncnbi_all() (try_implicit(PUTS) | try_implicit(GETS))
void gasnet_wait_syncnbi_all(void);
void gasnet_begin_nbi_accessregion(void);
gasnet_handle_t gasnet_end_nbi_accessregion(void);

void gasnet_put(int rank, void *to, const void *from, size_t size);
void gasnet_get(void *to, int rank, const void *from, size_t size);
void gasnet_put_nbi(int rank, void *to, const void *from, size_t size);
void gasnet_get_nbi(void *to, int rank, const void *from, size_t size);
#define gasnet_put_bulk gasnet_put
#define gasnet_get_bulk gasnet_get
#define gasnet_put_nbi_bulk gasnet_put_nbi
#define gasnet_get_nbi_bulk gasnet_get_nbi

/* Active messages. */

typedef struct hw_route *gasnet_token_t;
typedef void (*gasneti_handler_fn_t)(gasnet_token_t token, void *payload, size_t size);
typedef struct {
    int index;
    gasneti_handler_fn_t handler;
} gasnet_handlerentry_t;

#define gasnet_AMMaxMedium() 4096
void gasnet_AMRequestMedium0(int rank, int index, const void *payload, size_t size);
void gasnet_AMRequestLong0(int rank, int index, const void *payload, size_t size, void *to);
int gasnet_AMReplyMedium0(gasnet_token_t token, int index, const void *payload, size_t size);

/* Progress functions. */

extern struct hook {
    struct hw_task task;
    void (*_Atomic function)(void);
    atomic_int users;
    atomic_bool has_run;
} gasneti_pf_debug_boolean, gasneti_pf_debug_counted;

#define gasneti_debug_progressfn_bool gasneti_pf_debug_boolean.function
#define gasneti_debug_progressfn_counted gasneti_pf_debug_counted.function
#define GASNETI_PROGRESSFNS_ENABLE(hook, kind) ((hook).users++, (hook).has_run = false)
#define GASNETI_PROGRESSFNS_DISABLE(hook, kind) ((hook).users--)
