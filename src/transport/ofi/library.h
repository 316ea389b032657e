/* libfabric, loaded on demand. All but these few of its calls are inline, through its objects. */
#pragma once

#include "base/compiler.h"

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

/* The oldest release that will do. */
#define HW_FABRIC_API FI_VERSION(1, 11)

extern struct hw_libfabric {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
    __typeof__(fi_version) *version;
} hw_libfabric;

/* libfabric leaks a little with each connection. In a program built with LeakSanitizer, what this
 * thread allocates between these two is not reported. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

static inline void hw_libfabric_enter(void) {
    if (HW_UNLIKELY(__lsan_disable))
        __lsan_disable();
}

static inline void hw_libfabric_leave(void) {
    if (HW_UNLIKELY(__lsan_enable))
        __lsan_enable();
}

/* Returns NULL, or else why it failed. */
const char *hw_libfabric_load(void);
