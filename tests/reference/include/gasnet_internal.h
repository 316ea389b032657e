/* What gasnet_diagnostic.c expects of GASNet's internals, beside the public calls. An operation is
 * the face's own, and a progress function is a task of the core: see diagnostic_main.c. */
#pragma once

#include "core/lane.h"
#include "primitives.h"

#include <gasnet.h>

enum { TEST_SEGSZ = 256 * HW_KIB };

/* Given -1, this tests a second segment that lies apart from the client's. */
typedef int gasneti_auxseg_request_t;
gasneti_auxseg_request_t gasneti_auxseg_dummy(gasnet_seginfo_t *order);

/* Explicit and implicit operations */

typedef struct operation gasneti_eop_t, gasneti_iop_t;

#define GASNETI_HAVE_EOP_INTERFACE 1
#define GASNETE_THREAD_GET
#define GASNETE_THREAD_GET_ALONE
gasneti_eop_t *gasneti_eop_create(void);
gasneti_iop_t *gasneti_iop_register(int count, int is_get);
void gasneti_iop_markdone(const gasneti_iop_t *operation, int count, int is_get);
#define gasneti_eop_markdone(operation) gasneti_iop_markdone(operation, 1, 0)
#define gasneti_eop_to_handle(operation) ((gasnet_handle_t)(operation))

/* Progress functions */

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

void poll_until_hooks_have_run(void);
#define gasnet_AMPoll() poll_until_hooks_have_run()

/* The file's own entry points */

int gasneti_run_diagnostics(int iterations, int threads, const char *sections,
                            const gasnet_seginfo_t *segments);
void gasneti_diagnostic_gethandlers(gasnet_handlerentry_t **table, int *count);
