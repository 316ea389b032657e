/* The file of -configfile. Each line holds flags and a program, quoted as in a shell. */
#pragma once

#include "words.h"

/* Adds the file's words, with ":" between those of two lines. */
void config_file_expand(struct words *words, const char *path);
