/* gasnet_diagnostic.c looks here for the type of its handlers. */
#pragma once

#include <gasnet.h>

typedef gex_AM_Fn_t gasneti_handler_fn_t;
