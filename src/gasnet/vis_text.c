/* The arguments of vector, indexed and strided transfers as text, for clients' messages. */
#include <gasnet_vis.h>

/* Room for the words around the entries, and for a 64-bit number with what divides it from the
 * next. */
enum { FRAME = 200, NUMBER = 24 };

size_t gasnett_format_memveclist_bufsz(size_t count) {
    return FRAME + 2 * count * NUMBER;
}

void gasnett_format_memveclist(char *text, size_t count, const gex_Memvec_t list[]) {
    text += sprintf(text, "%zu blocks:", count);
    for (size_t i = 0; i < count; i++)
        text += sprintf(text, " %zu at %p", list[i].gex_len, list[i].gex_addr);
}

size_t gasnett_format_addrlist_bufsz(size_t count) {
    return FRAME + count * NUMBER;
}

void gasnett_format_addrlist(char *text, size_t count, void *const list[], size_t size) {
    text += sprintf(text, "%zu blocks of %zu bytes:", count, size);
    for (size_t i = 0; i < count; i++)
        text += sprintf(text, " %p", list[i]);
}

size_t gasnett_format_putsgets_bufsz(size_t levels) {
    return FRAME + 4 * levels * NUMBER;
}

size_t gasnett_format_putsgets(char *text, void *statistics, gex_TM_t tm, gex_Rank_t rank,
                               const void *to, const ptrdiff_t to_strides[], const void *from,
                               const ptrdiff_t from_strides[], size_t size, const size_t counts[],
                               size_t levels) {
    GASNETT_UNUSED_ARGS2(statistics, tm);
    text += sprintf(text, "rank %u, %zu bytes from %p to %p", rank, size, from, to);
    for (size_t level = 0; level < levels; level++) {
        text += sprintf(text, "; %zu times, strides %td and %td", counts[level],
                        from_strides[level], to_strides[level]);
        size *= counts[level];
    }
    return size;
}
