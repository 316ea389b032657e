#include "base/settings.h"

#include "base/fatal.h"
#include "base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#define PREFIX "HAWSER_"
#define SPACES " \t\r\n"

struct hw_settings hw_settings;

const struct hw_setting hw_setting_list[] = {
#define SETTING(kind, field, name, fallback, help) \
    {PREFIX name, fallback, help, HW_SETTING_##kind, &hw_settings.field},
#include "base/settings.def"
#undef SETTING
};

const size_t hw_setting_count = HW_COUNT_OF(hw_setting_list);

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

static bool is_word(const char *text, const char *word) {
    size_t length = strlen(word);
    text = skip_spaces(text);
    return strncasecmp(text, word, length) == 0 && !*skip_spaces(text + length);
}

bool hw_parse_switch(const char *text, bool *value) {
    static const char *const words[][2] = {
        {"0", "1"}, {"n", "y"}, {"no", "yes"}, {"off", "on"}, {"false", "true"}};
    for (size_t i = 0; i < HW_COUNT_OF(words); i++) {
        if (is_word(text, words[i][false]) || is_word(text, words[i][true])) {
            *value = is_word(text, words[i][true]);
            return true;
        }
    }
    return false;
}

bool hw_parse_count(const char *text, int *value) {
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *skip_spaces(end) || count < 0 || count > INT_MAX)
        return false;
    *value = (int)count;
    return true;
}

bool hw_variable_count(const char *name, int *value) {
    const char *text = getenv(name);
    return text && hw_parse_count(text, value);
}

/* In integers, because strtod follows the program's locale and raises its "inexact" flag. */
bool hw_parse_size(const char *text, size_t *value) {
    static const char units[] = "kmgt";
    const unsigned __int128 too_long = (unsigned __int128)1 << 80;
    unsigned __int128 digits = 0, divisor = 1;
    bool has_point = false, has_digit = false;
    for (text = skip_spaces(text); isdigit((unsigned char)*text) || *text == '.'; text++) {
        if (*text == '.' ? has_point : digits > too_long || divisor > too_long)
            return false;
        if (*text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        digits = digits * 10 + (unsigned)(*text - '0');
        divisor *= has_point ? 10 : 1;
    }

    text = skip_spaces(text);
    const char *unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
    if (unit) {
        digits <<= 10 * (unit - units + 1);
        text++;
    }
    unsigned __int128 bytes = (digits + divisor - 1) / divisor;
    bool ends_well = is_word(text, "") || is_word(text, "b") || (unit && is_word(text, "ib"));
    if (!has_digit || !ends_well || bytes > SIZE_MAX)
        return false;
    *value = (size_t)bytes;
    return true;
}

static const char *trimmed_copy(const char *text) {
    text = skip_spaces(text);
    size_t length = strlen(text);
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    return hw_format("%.*s", (int)length, text);
}

static void assign(const struct hw_setting *setting, const char *text) {
    switch (setting->kind) {
    case HW_SETTING_SWITCH:
        if (!hw_parse_switch(text, setting->value))
            hw_fatal("%s is \"%s\", but must be yes or no", setting->name, text);
        break;
    case HW_SETTING_COUNT:
        if (!hw_parse_count(text, setting->value))
            hw_fatal("%s is \"%s\", but must be a whole number, 0 or more", setting->name, text);
        break;
    case HW_SETTING_SIZE:
        if (!hw_parse_size(text, setting->value))
            hw_fatal("%s is \"%s\", but must be a size such as 4096, 64K or 1.5G", setting->name,
                     text);
        break;
    case HW_SETTING_TEXT:
        *(const char **)setting->value = trimmed_copy(text);
        break;
    }
}

static void load(void) {
    for (size_t i = 0; i < hw_setting_count; i++) {
        const char *text = getenv(hw_setting_list[i].name);
        assign(&hw_setting_list[i],
               text && *skip_spaces(text) ? text : hw_setting_list[i].fallback);
    }
}

void hw_settings_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}
