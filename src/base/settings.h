/* Settings come from HAWSER_* variables. settings.def declares them. */
#pragma once

#include "base/compiler.h"

enum hw_setting_kind { HW_SETTING_SWITCH, HW_SETTING_COUNT, HW_SETTING_SIZE, HW_SETTING_TEXT };

typedef bool hw_setting_SWITCH;
typedef int hw_setting_COUNT;
typedef size_t hw_setting_SIZE;
typedef const char *hw_setting_TEXT;

extern struct hw_settings {
#define SETTING(kind, field, name, fallback, help) hw_setting_##kind field;
#include "base/settings.def"
#undef SETTING
} hw_settings;

struct hw_setting {
    const char *name, *fallback, *help;
    enum hw_setting_kind kind;
    void *value; /* the field of hw_settings */
};

extern const struct hw_setting hw_setting_list[];
extern const size_t hw_setting_count;

/* Fills hw_settings on the first call. A bad value is fatal. */
void hw_settings_load(void);

/* These take values as people type them, in any letter case and with spaces around. */
HW_MUST_USE bool hw_parse_switch(const char *text, bool *value); /* yes, off, 1, False */
HW_MUST_USE bool hw_parse_count(const char *text, int *value);   /* 0 or more */
HW_MUST_USE bool hw_parse_size(const char *text, size_t *value); /* 4096, 3.1M, .5 GiB */

/* Whether the variable is set to a count, as launchers set theirs. */
HW_MUST_USE bool hw_variable_count(const char *name, int *value);
