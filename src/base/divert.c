#include "base/divert.h"

#include "base/lock.h"
#include "base/map.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* One pass over the loaded objects. */
struct tour {
    const struct hw_map *stand_ins; /* by the address of the function */
    const void *library;            /* an address in it */
    bool is_everywhere;
    unsigned long long loads; /* how many objects had been added when the loader was last idle */
    int error;
};

static struct hw_map added;
static struct hw_lock added_lock; /* against those who follow */

void hw_divert_add(uintptr_t function, uintptr_t stand_in) {
    hw_lock_take(&added_lock);
    hw_map_set(&added, function, (void *)stand_in);
    hw_lock_release(&added_lock);
}

const void *hw_divert_follow(const void *function) {
    hw_lock_take(&added_lock);
    const void *stand_in = hw_map_find(&added, (uintptr_t)function);
    hw_lock_release(&added_lock);
    return stand_in ? stand_in : function;
}

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *object, uint32_t type,
                                    const void *address) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == type && (!address || offset < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, int64_t tag) {
    const Elf64_Phdr *segment = segment_at(object, PT_DYNAMIC, NULL);
    const Elf64_Dyn *entry = segment ? (void *)(object->dlpi_addr + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has made most of these absolute, but not those of a read-only dynamic section. */
static void *dynamic_address(const struct dl_phdr_info *object, int64_t tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (void *)(value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)getpagesize();
}

static bool protect(struct tour *tour, void *start, size_t size, int protection) {
    uintptr_t page = page_of((uintptr_t)start);
    if (mprotect((void *)page, (uintptr_t)start + size - page, protection) == 0)
        return true;
    tour->error = errno;
    return false;
}

/* A word that a relocation names may be any variable, even one that is shorter. */
__attribute__((no_sanitize("address", "thread"))) static void
rebind(struct tour *tour, const struct dl_phdr_info *object, uintptr_t *slot) {
    const Elf64_Phdr *segment = segment_at(object, PT_LOAD, slot);
    if (!segment || !(segment->p_flags & PF_W) || (uintptr_t)slot % sizeof *slot)
        return;
    uintptr_t stand_in = (uintptr_t)hw_map_find(tour->stand_ins, *slot);
    if (!stand_in)
        return;
    /* The loader has sealed this segment, but for a last page that it shares with variables. */
    const Elf64_Phdr *relro = segment_at(object, PT_GNU_RELRO, slot);
    bool is_sealed =
        relro && (uintptr_t)slot < page_of(object->dlpi_addr + relro->p_vaddr + relro->p_memsz);
    if (is_sealed && !protect(tour, slot, sizeof *slot, PROT_READ | PROT_WRITE))
        return;
    *slot = stand_in;
    if (is_sealed)
        protect(tour, slot, sizeof *slot, PROT_READ);
}

static void rebind_all(struct tour *tour, const struct dl_phdr_info *object, int64_t table_tag,
                       int64_t size_tag) {
    const Elf64_Rela *relocations = dynamic_address(object, table_tag);
    size_t count = dynamic_value(object, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++)
        if (ELF64_R_SYM(relocations[i].r_info))
            rebind(tour, object, (uintptr_t *)(object->dlpi_addr + relocations[i].r_offset));
}

/* Only the hash table tells: the last symbol ends the chain of the highest bucket. */
static size_t count_symbols(const struct dl_phdr_info *library) {
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uint64_t filter[];
    } *table = dynamic_address(library, DT_GNU_HASH);
    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    const uint32_t *chains = &buckets[table->bucket_count];
    size_t last = 0;
    for (uint32_t i = 0; i < table->bucket_count; i++)
        last = hw_max(last, buckets[i]);
    while (!(chains[last - table->first_symbol] & 1))
        last++;
    return last + 1;
}

static void redefine(struct tour *tour, const struct dl_phdr_info *library) {
    Elf64_Sym *symbols = dynamic_address(library, DT_SYMTAB);
    size_t count = count_symbols(library);
    int protection =
        PROT_READ | (segment_at(library, PT_LOAD, symbols)->p_flags & PF_X ? PROT_EXEC : 0);
    if (!protect(tour, symbols, count * sizeof *symbols, protection | PROT_WRITE))
        return;
    for (Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        uintptr_t stand_in =
            (uintptr_t)hw_map_find(tour->stand_ins, library->dlpi_addr + symbol->st_value);
        if (!stand_in)
            continue;
        symbol->st_value = stand_in - library->dlpi_addr;
        symbol->st_size = 1; /* the old size might reach over the next stand-in */
    }
    protect(tour, symbols, count * sizeof *symbols, protection);
}

/* Ends the tour at once if more have been added, since another thread may be relocating those. */
static int visit(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct tour *tour = argument;
    if (tour->loads != object->dlpi_adds) {
        tour->loads = object->dlpi_adds;
        return 1;
    }
    bool is_the_library = segment_at(object, PT_LOAD, tour->library);
    if (!is_the_library && !tour->is_everywhere)
        return 0;
    if (is_the_library && tour->is_everywhere)
        redefine(tour, object);
    rebind_all(tour, object, DT_RELA, DT_RELASZ);
    rebind_all(tour, object, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

static bool make_tour(struct tour tour) {
    while (dl_iterate_phdr(visit, &tour))
        dladdr(&tour, &(Dl_info){0}); /* waits for any dlopen to end */
    errno = tour.error;
    return !tour.error;
}

bool hw_divert_in_library(const void *inside, const void *function, const void *stand_in) {
    struct hw_map one = {0};
    hw_map_set(&one, (uintptr_t)function, (void *)stand_in);
    bool succeeded = make_tour((struct tour){.stand_ins = &one, .library = inside});
    hw_map_clear(&one);
    return succeeded;
}

bool hw_divert_commit(const void *inside) {
    return make_tour((struct tour){.stand_ins = &added, .library = inside, .is_everywhere = true});
}
