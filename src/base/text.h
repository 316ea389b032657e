/* Text from outside: the kernel's small files, and names that a program chose. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>

/* Reads the start of the file at a formatted path, ends it with a null and returns its length.
 * A file that cannot be read is empty. */
HW_PRINTF(3) size_t hw_text_read(char *text, size_t capacity, const char *path_format, ...);

/* The length of the UTF-8 character that starts the `size` bytes, or 0 if none does. */
size_t hw_text_decode(const char *text, size_t size, uint32_t *code);

/* Folds a string into a hash, as hw_mix does a number. */
uint64_t hw_text_mix(uint64_t hash, const char *text);

/* Prints up to `capacity` bytes. What could steer a terminal, or is not UTF-8, becomes \xNN. */
void hw_text_print(FILE *out, const char *text, size_t capacity);
