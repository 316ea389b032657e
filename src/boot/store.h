/* Values under text keys. All zero is an empty store. */
#pragma once

#include "base/compiler.h"

struct hw_store {
    void *tree;
};

/* Copies the value, and replaces an earlier one. */
void hw_store_put(struct hw_store *store, const char *key, const void *value, size_t size);
/* Returns NULL for an unknown key. */
const void *hw_store_get(const struct hw_store *store, const char *key, size_t *size);
void hw_store_clear(struct hw_store *store);
