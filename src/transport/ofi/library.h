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

/* Returns NULL, or else why it failed. */
const char *hw_libfabric_load(void);
