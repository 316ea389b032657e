#pragma once

#include "base/compiler.h"

/* A growing list that ends in NULL once it has an item. */
struct words {
    char **items;
    size_t count, capacity;
};

/* Keeps the word itself, not a copy. */
void words_add(struct words *words, const char *word);
/* Adds a copy of each piece of the text that is not empty. */
void words_split(struct words *words, const char *text, const char *separators);
/* For a list of copies. */
void words_free(struct words *words);
