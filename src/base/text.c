#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

size_t hw_text_read(char *text, size_t capacity, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t result = 0;
    if (file >= 0) {
        result = read(file, text, capacity - 1);
        close(file);
    }
    size_t length = result > 0 ? (size_t)result : 0;
    text[length] = '\0';
    return length;
}

size_t hw_text_decode(const char *text, size_t size, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~(*code << 24));
    if (length < 2 || length > 4 || length > size)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_printable(uint32_t code) {
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool turns_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !turns_text;
}

uint64_t hw_text_mix(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = hw_mix(hash, (unsigned char)*text);
    return hash;
}

void hw_text_print(FILE *out, const char *text, size_t capacity) {
    for (const char *end = text + strnlen(text, capacity); text < end;) {
        uint32_t code;
        size_t length = hw_text_decode(text, (size_t)(end - text), &code);
        if (length && is_printable(code)) {
            fwrite(text, 1, length, out);
            text += length;
        } else {
            fprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}
