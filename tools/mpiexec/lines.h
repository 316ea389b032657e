#pragma once

#include "words.h"

/* The lines of a file that a user has typed, whichever system's editor saved it. `kind` names the
 * file in messages, as in "host file". Release them with words_free. */
struct words lines_read(const char *kind, const char *path);
