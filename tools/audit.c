/* A loader audit library (see rtld-audit(7)) that answers requests for MPICH's libraries with
 * Hawser's, whatever the program's RPATH says. Every process of a job loads it, into a namespace
 * of its own, so it links no C library. */
#include "audit.h"

#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A name matches with its own version or with none. Open MPI's versions differ. */
static const struct {
    const char *name, *version, *replacement;
} libraries[] = {
    {"libmpi.so", ".12", "libmpi.so.12"},           {"libmpich.so", ".12", "libmpi.so.12"},
    {"libmpi_abi.so", ".1", "libmpi_abi.so.1"},     {"libmpifort.so", ".12", "libmpifort.so.12"},
    {"libmpichfort.so", ".12", "libmpifort.so.12"}, {"libmpicxx.so", ".12", "libmpicxx.so.12"},
    {"libmpichcxx.so", ".12", "libmpicxx.so.12"},
};

static char path[PATH_MAX + NAME_MAX];
static char *file_name; /* in `path`, after the folder that holds this library */
static char **arguments, **environment;
static bool program_has_begun;

static long call_kernel(long number, long first, long second, long third, long fourth) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x0 __asm__("x0") = first, x1 __asm__("x1") = second, x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth, x8 __asm__("x8") = number;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
    return x0;
#endif
}

/* Returns what follows the prefix, or NULL if the text does not begin with it. */
static char *after(const char *text, const char *prefix) {
    while (text && *prefix)
        text = *text == *prefix++ ? text + 1 : NULL;
    return (char *)text;
}

/* Returns the end of the copy, which has no terminator. */
static char *copy(char *to, const char *from) {
    while (*from)
        *to++ = *from++;
    return to;
}

static char *variable(const char *name_and_equals) {
    for (char **each = environment; *each; each++)
        if (after(*each, name_and_equals))
            return after(*each, name_and_equals);
    return NULL;
}

/* The loader passes these to every constructor. */
__attribute__((constructor)) static void find_folder(int count, char **argv, char **envp) {
    (void)count;
    arguments = argv;
    environment = envp;
    char *end = path;
    for (const char *rest = variable("LD_AUDIT="); rest && *rest && end < path + PATH_MAX; rest++) {
        *end = *rest;
        end = *rest == ':' ? path : end + 1;
        if (after(rest, "/" AUDIT_LIBRARY)) {
            file_name = end;
            return;
        }
    }
}

/* None of the program has run yet, so it can start over unnoticed. */
static void restart_with_large_reserve(void) {
    static char program[PATH_MAX];
    for (char *rest = variable("GLIBC_TUNABLES="); rest && *rest; rest++) {
        if (after(rest, AUDIT_TLS_TUNABLE AUDIT_TLS_USUAL) &&
            call_kernel(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program,
                        PATH_MAX - 1) > 0) {
            copy(rest, AUDIT_TLS_TUNABLE AUDIT_TLS_LARGE);
            call_kernel(SYS_execve, (long)program, (long)arguments, (long)environment, 0);
        }
    }
}

static const char *replacement_for(const char *name) {
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        const char *version = after(name, libraries[i].name),
                   *rest = after(version, libraries[i].version);
        if ((version && !*version) || (rest && (!*rest || *rest == '.')))
            return libraries[i].replacement;
    }
    return NULL;
}

unsigned int la_version(unsigned int version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    program_has_begun = true;
}

/* The loader holds its lock, and copies the answer. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag) {
    (void)cookie;
    if (flag != LA_SER_ORIG || !file_name)
        return (char *)name;
    const char *last_part = name;
    for (const char *letter = name; *letter; letter++)
        last_part = *letter == '/' ? letter + 1 : last_part;
    if (!program_has_begun && (after(last_part, "libtsan.so") || after(last_part, "liblsan.so")))
        restart_with_large_reserve();

    const char *replacement = replacement_for(last_part);
    if (!replacement)
        return (char *)name;
    *copy(file_name, replacement) = '\0';
    return call_kernel(SYS_faccessat, AT_FDCWD, (long)path, F_OK, 0) == 0 ? path : (char *)name;
}
