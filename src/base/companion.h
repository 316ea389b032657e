#pragma once

#include "base/compiler.h"

#include <limits.h>

/* The path of a file in lib/hawser, wherever the installation lies. It allocates nothing. */
HW_MUST_USE bool hw_companion_path(char path[PATH_MAX], const char *name);
