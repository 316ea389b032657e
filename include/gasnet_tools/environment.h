/* Environment variables. Each query with a default is reported once under GASNET_VERBOSEENV.
 * Letter case and spaces around a value do not matter, and an unusable value is fatal. */
#pragma once

#include "annotations.h"

#include <stddef.h>
#include <stdint.h>

GASNETT_BEGIN_EXTERNC

char *gasnett_format_number(int64_t value, char *buffer, size_t size, int is_mem_size);
/* With a multiplier, the text is a memory size in that unit unless it names one. */
int64_t gasnett_parse_int(const char *text, uint64_t mem_size_multiplier);
/* A number or a fraction such as 3/8. Returns 0 on success. */
int gasnett_parse_dbl(const char *text, double *result);
/* 1, 0, or -1 for neither. */
int gasnett_parse_yesno(const char *text);

void gasnett_setenv(const char *key, const char *value);
void gasnett_unsetenv(const char *key);
char *gasnett_getenv(const char *key);
char *gasnett_getenv_withdefault(const char *key, const char *fallback);
int gasnett_getenv_yesno_withdefault(const char *key, int fallback);
int64_t gasnett_getenv_int_withdefault(const char *key, int64_t fallback,
                                       uint64_t mem_size_multiplier);
double gasnett_getenv_dbl_withdefault(const char *key, double fallback);
/* Whole pages for one process, from a size or a fraction (up to 1) of `whole`. After "/H" that is
 * for the host, whose processes each get a share less their overhead. A result below the minimum
 * is fatal, and one above a maximum other than 0 is lowered. */
uint64_t gasnett_getenv_memsize_withdefault(const char *key, const char *fallback, uint64_t minimum,
                                            uint64_t maximum, uint64_t whole, uint64_t processes,
                                            uint64_t overhead);

int gasnett_verboseenv(void);
void gasnett_envint_display(const char *key, int64_t value, int is_default, int is_mem_size);
void gasnett_envstr_display(const char *key, const char *value, int is_default);
void gasnett_envdbl_display(const char *key, double value, int is_default);

/* Whether the variable is unset, "*", or a list such as "0,2-4" that holds this rank. */
int gasnett_check_node_list(const char *key);
/* Some "NAME=value" that starts with the prefix, or NULL. The helper searches a block of such
 * strings that ends with an empty one. */
const char *gasnett_check_env_prefix(const char *prefix);
const char *gasnett_check_env_prefix_helper(const char *block, const char *prefix);
/* The first of GASNET_TMPDIR, TMPDIR and /tmp that is a folder one may write to, or NULL. */
const char *gasnett_tmpdir(void);

/* If set, these are asked before the process's own environment. */
typedef char *gasnett_getenv_fn_t(const char *key);
typedef const char *gasnett_check_env_prefix_fn_t(const char *prefix);
extern gasnett_getenv_fn_t *gasnett_getenv_hook;
extern gasnett_check_env_prefix_fn_t *gasnett_check_env_prefix_hook;

GASNETT_END_EXTERNC
