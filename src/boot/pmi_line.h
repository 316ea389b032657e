/* The text of PMI-1 (Flux RFC 13), for both its ends. A line is key=value words, such as
 * "cmd=get kvsname=job key=address". */
#pragma once

#include "base/compiler.h"

enum { HW_PMI_LINE = 1024 }; /* the most that every launcher takes, with the newline */

/* Copies a key's value out of a line. False if the key is missing or the value does not fit. */
HW_MUST_USE bool hw_pmi_text(const char *line, const char *key, char *value, size_t capacity);
/* Returns the fallback if the key is missing or holds no number. */
int hw_pmi_number(const char *line, const char *key, int fallback);

/* Sends the line, adding the newline. False if the other end is gone. */
bool hw_pmi_send(int socket, const char *format, ...) HW_PRINTF(2);

/* Fills in each rank's host from a PMI_process_mapping such as "(vector,(0,2,4),(2,1,3))", whose
 * blocks are (first host, hosts, ranks on each) and repeat. False if it is empty or malformed. */
HW_MUST_USE bool hw_pmi_parse_mapping(const char *mapping, int *hosts, int size);
