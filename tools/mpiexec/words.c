#include "words.h"

#include "base/memory.h"

#include <string.h>

void words_add(struct words *words, const char *word) {
    words->items = hw_grow(words->items, &words->capacity, words->count + 2, sizeof *words->items);
    words->items[words->count++] = (char *)word;
}

void words_split(struct words *words, const char *text, const char *separators) {
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        int length = (int)strcspn(text, separators);
        words_add(words, hw_format("%.*s", length, text));
        text += length;
    }
}

void words_free(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}
