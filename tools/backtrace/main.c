/* Names code addresses for base/backtrace.c.
 *
 *   backtrace FD PID ADDRESS...     those of another process, a line each
 *   backtrace --site FILE OFFSET    one in a file: the fields of a hw_site_name, a line each */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 20, FIRST_ADDRESS = 3 };

static void print_function(const char *name, FILE *out) {
    void *cxx = strncmp(name, "_Z", 2) == 0 ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*demangle)(const char *, char *, size_t *, int *) =
        cxx ? dlsym(cxx, "__cxa_demangle") : NULL;
    char *plain = demangle ? demangle(name, NULL, NULL, NULL) : NULL;
    if (plain)
        fputs(plain, out);
    else /* without the version of a symbol */
        fprintf(out, "%.*s", (int)strcspn(name, "@"), name);
    free(plain);
}

/* libdw's own search needs an index that clang does not write. For code that has no debugging
 * information, it may also offer the unit before. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = NULL;
    do
        unit = dwfl_module_nextcu(module, unit, bias);
    while (unit && dwarf_haspc(unit, address - *bias) != 1);
    return unit;
}

static const char *find_source(Dwfl_Module *module, Dwarf_Addr address, int *number) {
    Dwarf_Addr bias;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    return line && dwarf_lineno(line, number) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
}

static void print_frame(Dwfl *process, Dwarf_Addr address, FILE *out) {
    Dwfl_Module *module = dwfl_addrmodule(process, address);
    if (!module) {
        fprintf(out, "0x%lx\n", address);
        return;
    }
    const char *function = dwfl_module_addrname(module, address);
    print_function(function ? function : "?", out);

    int number = 0;
    const char *file = find_source(module, address, &number);
    if (file) {
        fprintf(out, " at %s:%d\n", file, number);
        return;
    }
    Dwarf_Addr start;
    file = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    fprintf(out, " in %s+%#lx\n", file, address - start);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

/* If the site lies in an inline function of GASNet's headers, the program's line is its call. */
static bool print_inlined_call(Dwfl_Module *module, Dwarf_Addr offset) {
    Dwarf_Addr bias;
    Dwarf_Die *unit = find_unit(module, offset, &bias), *innermost, *scopes;
    Dwarf_Files *files;
    if (!unit || dwarf_getscopes(unit, offset - bias, &innermost) < 1 ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return false;
    for (int depth = dwarf_getscopes_die(innermost, &scopes); depth-- > 0;) {
        Dwarf_Die *scope = &scopes[depth];
        const char *name = dwarf_diename(scope);
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine || !name ||
            (strncmp(name, "gex_", 4) != 0 && strncmp(name, "gasnet_", 7) != 0))
            continue;
        const char *file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL);
        printf("%s:%lu\n%s\n", file ? file : "?", number_of(scope, DW_AT_call_line), name);
        return true;
    }
    return false;
}

static bool print_site(const char *path, Dwarf_Addr offset) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    if (!module || dwfl_report_end(session, NULL, NULL))
        return false;
    const char *function = dwfl_module_addrname(module, offset);
    char *text = NULL;
    size_t size;
    FILE *name = open_memstream(&text, &size);
    print_function(function ? function : "", name);
    fclose(name);
    printf("%.200s\n", text); /* the reader has room for no more */

    int number = 0;
    const char *file = find_source(module, offset, &number);
    if (file && !print_inlined_call(module, offset))
        printf("%s:%d\n", file, number);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    static char buffer[1 << 16];
    if (argc < FIRST_ADDRESS)
        return EXIT_FAILURE;
    alarm(PATIENCE_SECONDS);
    if (argc == 4 && strcmp(argv[1], "--site") == 0)
        _exit(print_site(argv[2], strtoul(argv[3], NULL, 16)) ? EXIT_SUCCESS : EXIT_FAILURE);
    FILE *out = fdopen(atoi(argv[1]), "w");
    Dwfl *process = dwfl_begin(&callbacks);
    if (!out || !process || dwfl_linux_proc_report(process, atoi(argv[2])) ||
        dwfl_report_end(process, NULL, NULL))
        _exit(EXIT_FAILURE);

    /* One write, so that the stacks of two ranks do not mingle. */
    setbuffer(out, buffer, sizeof buffer);
    for (int i = FIRST_ADDRESS; i < argc; i++) {
        fprintf(out, "    #%-2d ", i - FIRST_ADDRESS);
        print_frame(process, strtoul(argv[i], NULL, 16), out);
    }
    _exit(fflush(out) ? EXIT_FAILURE : EXIT_SUCCESS);
}
