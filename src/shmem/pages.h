/* Moves live private pages onto shared ones at the same addresses, and keeps a fork from sharing
 * them. One set of pages is moved in a process's life. */
#pragma once

#include "base/compiler.h"

struct pages {
    struct page_range {
        uintptr_t start;
        uintptr_t zeros_from; /* from here on, a page that was never written holds zeros */
        uintptr_t end;
    } * ranges;
    size_t count;
};

/* Ranges come in ascending order, and are widened to whole pages. */
void pages_add(struct pages *pages, uintptr_t start, uintptr_t zeros_from, uintptr_t end);
/* From the first byte to the last, gaps included. */
size_t pages_span(const struct pages *pages);
bool pages_hold(const struct pages *pages, uintptr_t address, size_t size);

/* Nobody else may write to the pages meanwhile. False if nothing was moved. */
bool pages_share(const struct pages *pages);
bool pages_are_shared(void);
