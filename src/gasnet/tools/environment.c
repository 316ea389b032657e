#include "gasnet/tools/tools.h"

#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/settings.h"

#include <locale.h>
#include <math.h>
#include <sys/stat.h>

gasnett_getenv_fn_t *gasnett_getenv_hook;
gasnett_check_env_prefix_fn_t *gasnett_check_env_prefix_hook;

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

char *gasnett_format_number(int64_t value, char *buffer, size_t size, int is_mem_size) {
    static const char *const units[] = {" B", " KB", " MB", " GB", " TB"};
    size_t unit = 0;
    for (; is_mem_size && value && value % HW_KIB == 0 && unit + 1 < HW_COUNT_OF(units); unit++)
        value /= HW_KIB;
    snprintf(buffer, size, "%" PRId64 "%s", value, is_mem_size ? units[unit] : "");
    return buffer;
}

static bool parse_whole_number(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return end != text && !*skip_spaces(end) && errno == 0;
}

static bool parse_integer(const char *text, uint64_t unit, int64_t *value) {
    if (parse_whole_number(text, value))
        return !unit || !__builtin_mul_overflow(*value, unit, value);
    size_t size;
    if (!unit || !hw_parse_size(text, &size))
        return false;
    if (strpbrk(text, "bkmgtBKMGT"))
        return !__builtin_add_overflow(size, 0, value);
    double units;
    if (gasnett_parse_dbl(text, &units) || units * (double)unit >= 0x1p63)
        return false;
    *value = (int64_t)(units * (double)unit);
    return true;
}

static int64_t integer_or_fatal(const char *name, const char *text, uint64_t unit) {
    int64_t value;
    if (!parse_integer(text, unit, &value))
        gasnett_fatalerror_nopos("%s is \"%s\", but must be %s", name, text,
                                 unit ? "a size such as 4096, 64KB or 1.5GB" : "a whole number");
    return value;
}

int64_t gasnett_parse_int(const char *text, uint64_t mem_size_multiplier) {
    return text && *skip_spaces(text) ? integer_or_fatal("the text", text, mem_size_multiplier) : 0;
}

int gasnett_parse_dbl(const char *text, double *result) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* the program's may want a comma */
    char *end;
    double value = strtod_l(text, &end, plain), divisor = 1;
    if (end != text && *skip_spaces(end) == '/')
        divisor = strtod_l(skip_spaces(end) + 1, &end, plain);
    freelocale(plain);
    if (end == text || *skip_spaces(end) || divisor == 0 || !isfinite(value / divisor))
        return -1;
    *result = value / divisor;
    return 0;
}

int gasnett_parse_yesno(const char *text) {
    bool value;
    return hw_parse_switch(text, &value) ? value : -1;
}

void gasnett_setenv(const char *key, const char *value) {
    if (setenv(key, value, true))
        gasnett_fatalerror_nopos("cannot set the variable \"%s\": %s", key, strerror(errno));
}

void gasnett_unsetenv(const char *key) {
    if (unsetenv(key))
        gasnett_fatalerror_nopos("cannot unset the variable \"%s\": %s", key, strerror(errno));
}

char *gasnett_getenv(const char *key) {
    char *value = key && gasnett_getenv_hook ? gasnett_getenv_hook(key) : NULL;
    return value || !key ? value : getenv(key);
}

/* NULL also for a variable that is blank. */
static const char *given(const char *key) {
    const char *text = gasnett_getenv(key);
    return text && *skip_spaces(text) ? text : NULL;
}

int gasnett_verboseenv(void) {
    const char *text = gasnett_getenv("GASNET_VERBOSEENV");
    return text && tools_rank == 0 && gasnett_parse_yesno(text) != 0;
}

static bool is_first_report(const char *key) {
    static struct hw_lock lock;
    static struct hw_map reported;
    uint64_t hash = gasnett_checksum(key, (int)strlen(key));
    hw_lock_take(&lock);
    bool is_first = !hw_map_find(&reported, hash);
    hw_map_set(&reported, hash, &reported);
    hw_lock_release(&lock);
    return is_first;
}

void gasnett_envstr_display(const char *key, const char *value, int is_default) {
    if (gasnett_verboseenv() && is_first_report(key))
        fprintf(stderr, "ENV parameter: %s = %s%s\n", key,
                !value   ? "*not set*"
                : *value ? value
                         : "*empty*",
                is_default ? "   (default)" : "");
}

void gasnett_envint_display(const char *key, int64_t value, int is_default, int is_mem_size) {
    char text[32];
    gasnett_envstr_display(key, gasnett_format_number(value, text, sizeof text, is_mem_size),
                           is_default);
}

void gasnett_envdbl_display(const char *key, double value, int is_default) {
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    gasnett_envstr_display(key, text, is_default);
}

char *gasnett_getenv_withdefault(const char *key, const char *fallback) {
    char *text = gasnett_getenv(key);
    gasnett_envstr_display(key, text ? text : fallback, !text);
    return text ? text : (char *)fallback;
}

int gasnett_getenv_yesno_withdefault(const char *key, int fallback) {
    const char *text = given(key);
    int value = text ? gasnett_parse_yesno(text) : fallback != 0;
    if (value < 0)
        gasnett_fatalerror_nopos("%s is \"%s\", but must be yes or no", key, text);
    gasnett_envstr_display(key, value ? "YES" : "NO", !text);
    return value;
}

int64_t gasnett_getenv_int_withdefault(const char *key, int64_t fallback,
                                       uint64_t mem_size_multiplier) {
    const char *text = given(key);
    int64_t value = text ? integer_or_fatal(key, text, mem_size_multiplier) : fallback;
    gasnett_envint_display(key, value, !text, mem_size_multiplier != 0);
    return value;
}

double gasnett_getenv_dbl_withdefault(const char *key, double fallback) {
    const char *text = given(key);
    double value = fallback;
    if (text && gasnett_parse_dbl(text, &value))
        gasnett_fatalerror_nopos("%s is \"%s\", but must be a number such as 1.5, -1e4 or 3/8", key,
                                 text);
    gasnett_envdbl_display(key, value, !text);
    return value;
}

/* Cuts off a last "/H" or "/P", and says whether it was the first of those. */
static bool cut_scope(char *text) {
    char *slash = strrchr(text, '/');
    const char *letter = slash ? skip_spaces(slash + 1) : "";
    if (!*letter || !strchr("hHpP", *letter) || *skip_spaces(letter + 1))
        return false;
    *slash = '\0';
    return *letter == 'h' || *letter == 'H';
}

uint64_t gasnett_getenv_memsize_withdefault(const char *key, const char *fallback, uint64_t minimum,
                                            uint64_t maximum, uint64_t whole, uint64_t processes,
                                            uint64_t overhead) {
    const char *text = given(key) ? given(key) : fallback;
    char *amount = hw_format("%s", text);
    bool is_for_host = cut_scope(amount);
    double fraction;
    int64_t bytes;
    if (whole && gasnett_parse_dbl(amount, &fraction) == 0 && fraction >= 0 && fraction <= 1)
        bytes = (int64_t)(fraction * (double)whole);
    else if (!parse_integer(amount, 1, &bytes) || bytes < 0)
        gasnett_fatalerror_nopos("%s is \"%s\", but must be a size such as 2GB, 2GB/H or 0.5/H",
                                 key, text);
    free(amount);

    uint64_t size = (uint64_t)bytes;
    if (is_for_host) {
        size /= hw_max(processes, 1);
        size -= hw_min(size, overhead);
    }
    size = (maximum ? hw_min(size, maximum) : size) / GASNETT_PAGESIZE * GASNETT_PAGESIZE;
    if (size < minimum)
        gasnett_fatalerror_nopos("%s is \"%s\", which gives a process %" PRIu64
                                 " bytes; it needs %" PRIu64,
                                 key, text, size, minimum);
    gasnett_envint_display(key, (int64_t)size, text == fallback, true);
    return size;
}

int gasnett_check_node_list(const char *key) {
    const char *text = gasnett_getenv_withdefault(key, "*");
    if (!*skip_spaces(text) || *skip_spaces(text) == '*')
        return true;
    bool is_listed = false;
    for (const char *at = text; *skip_spaces(at);) {
        char *end;
        long first = strtol(at, &end, 10), last = first;
        if (end != at && *skip_spaces(end) == '-') {
            at = skip_spaces(end) + 1;
            last = strtol(at, &end, 10);
        }
        if (end == at || first < 0 || last < first)
            gasnett_fatalerror_nopos("%s is \"%s\", but must be ranks such as 0,2-4", key, text);
        is_listed |= first <= tools_rank && tools_rank <= last;
        at = end + strspn(end, ", \t");
    }
    return is_listed;
}

const char *gasnett_check_env_prefix_helper(const char *block, const char *prefix) {
    for (; block && *block; block += strlen(block) + 1)
        if (strncmp(block, prefix, strlen(prefix)) == 0)
            return block;
    return NULL;
}

const char *gasnett_check_env_prefix(const char *prefix) {
    const char *found =
        gasnett_check_env_prefix_hook ? gasnett_check_env_prefix_hook(prefix) : NULL;
    for (char **variable = environ; !found && variable && *variable; variable++)
        if (strncmp(*variable, prefix, strlen(prefix)) == 0)
            found = *variable;
    return found;
}

const char *gasnett_tmpdir(void) {
    const char *folders[] = {gasnett_getenv_withdefault("GASNET_TMPDIR", NULL),
                             gasnett_getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < HW_COUNT_OF(folders); i++) {
        struct stat facts;
        if (folders[i] && stat(folders[i], &facts) == 0 && S_ISDIR(facts.st_mode) &&
            access(folders[i], W_OK | X_OK) == 0)
            return folders[i];
    }
    return NULL;
}
