/* What gasnet_diagnostic.c expects of GASNet's internals. */
#pragma once

#include "core_calls.h"
#include "primitives.h"

/* The file's own entry points. */
int gasneti_run_diagnostics(int iterations, int threads, const char *sections,
                            const gasnet_seginfo_t *segments);
void gasneti_diagnostic_gethandlers(gasnet_handlerentry_t **table, int *count);
