#include "lines.h"

#include "base/memory.h"
#include "options.h"

#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct words lines_read(const char *kind, const char *path) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || ferror(file))
        quit(USAGE_ERROR, "cannot read the %s %s: %m", kind, path);
    if (length > 0 && text[length - 1] == '\0')
        quit(USAGE_ERROR, "the %s %s is not plain text; save it as UTF-8", kind, path);
    fclose(file);

    struct words lines = {0};
    const char *rest = length > 0 ? text : "";
    if (strncmp(rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        rest += strlen(BYTE_ORDER_MARK);
    while (*rest) {
        int size = (int)strcspn(rest, "\r\n");
        words_add(&lines, hw_format("%.*s", size, rest));
        rest += size;
        rest += *rest == '\r';
        rest += *rest == '\n';
    }
    free(text);
    return lines;
}
