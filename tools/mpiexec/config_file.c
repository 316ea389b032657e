#include "config_file.h"

#include "base/memory.h"
#include "lines.h"
#include "options.h"

#include <string.h>
#include <wordexp.h>

/* As in a shell, a comment starts at a # that begins a word outside quotes. */
static void cut_comment(char *line) {
    char quote = '\0';
    for (char *at = line; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1]) {
            at++;
        } else if (*at == quote) {
            quote = '\0';
        } else if (!quote && strchr("'\"", *at)) {
            quote = *at;
        } else if (!quote && *at == '#' && (at == line || strchr(" \t", at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

void config_file_expand(struct words *words, const char *path) {
    struct words lines = lines_read("config file", path);
    size_t before = words->count;
    for (size_t line = 0; line < lines.count; line++) {
        wordexp_t expansion;
        cut_comment(lines.items[line]);
        if (wordexp(lines.items[line], &expansion, WRDE_NOCMD) != 0)
            quit(USAGE_ERROR, "%s, line %zu: close the quotes, and quote any of |&;<>(){}", path,
                 line + 1);
        if (expansion.we_wordc && words->count > before)
            words_add(words, ":");
        for (size_t i = 0; i < expansion.we_wordc; i++)
            words_add(words, hw_format("%s", expansion.we_wordv[i]));
        wordfree(&expansion);
    }
    words_free(&lines);
    if (words->count == before)
        quit(USAGE_ERROR, "the config file %s names no program", path);
}
