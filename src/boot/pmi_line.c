#include "boot/pmi_line.h"

#include "base/fatal.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

bool hw_pmi_text(const char *line, const char *key, char *value, size_t capacity) {
    size_t key_length = strlen(key);
    for (line += strspn(line, " "); *line; line += strspn(line, " ")) {
        /* Only a message may hold spaces, so it comes last. */
        size_t length = strcspn(line, strncmp(line, "message=", strlen("message=")) ? " " : "");
        if (strncmp(line, key, key_length) == 0 && line[key_length] == '=') {
            length -= key_length + 1;
            if (length >= capacity)
                return false;
            memcpy(value, line + key_length + 1, length);
            value[length] = '\0';
            return true;
        }
        line += length;
    }
    return false;
}

int hw_pmi_number(const char *line, const char *key, int fallback) {
    char text[16], *end;
    if (!hw_pmi_text(line, key, text, sizeof text))
        return fallback;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < INT_MIN || number > INT_MAX ? fallback : (int)number;
}

bool hw_pmi_send(int socket, const char *format, ...) {
    char line[2 * HW_PMI_LINE]; /* an answer may be longer than the request that stored its value */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    HW_ASSERT(length >= 0 && (size_t)length < sizeof line);
    line[length++] = '\n';
    return TEMP_FAILURE_RETRY(send(socket, line, (size_t)length, MSG_NOSIGNAL)) == length;
}

/* Reads the text `before`, then a number from 0 to `most`, and moves past both. */
static bool take_number(const char **text, const char *before, int most, int *number) {
    if (strncmp(*text, before, strlen(before)) != 0)
        return false;
    const char *digits = *text + strlen(before);
    char *end;
    long value = strtol(digits, &end, 10);
    *text = end;
    *number = (int)value;
    return end != digits && value >= 0 && value <= most;
}

bool hw_pmi_parse_mapping(const char *mapping, int *hosts, int size) {
    if (strncmp(mapping, "(vector", strlen("(vector")) != 0)
        return false;
    const char *text = mapping + strlen("(vector");
    int placed = 0;
    while (placed < size && *text != ')') {
        int first, count, ranks_each;
        if (!take_number(&text, ",(", size - 1, &first) ||
            !take_number(&text, ",", INT_MAX, &count) ||
            !take_number(&text, ",", INT_MAX, &ranks_each) || *text++ != ')')
            return false;
        for (long i = 0; i < (long)count * ranks_each && placed < size; i++) {
            if (first + i / ranks_each >= size)
                return false;
            hosts[placed++] = first + (int)(i / ranks_each);
        }
    }
    for (int rank = placed; placed && rank < size; rank++)
        hosts[rank] = hosts[rank - placed];
    return placed > 0;
}
