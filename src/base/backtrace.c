/* Unwinding allocates nothing, but naming the frames takes libdw and a working heap. So a copy of
 * the process does that, and if it fails or hangs, the process prints what the loader knows. */
#include "base/backtrace.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <execinfo.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_FRAMES = 64, NAMING_STACK = 8 * HW_MIB, NAMING_SECONDS = 5, LONGEST_LINE = 1024 };

struct stack {
    void *frames[MOST_FRAMES];
    int count;
    bool crossed_signal;
};

struct request {
    int fd, count;
    void *const *addresses;
};

/* A function of libdw, which is loaded only here: linking it would slow every start. */
#define LIBDW(function) ((__typeof__(function) *)dlsym(libdw, #function))

static const char *demangled(const char *name) {
    char *(*demangle)(const char *, char *, size_t *, int *) =
        dlsym(RTLD_DEFAULT, "__cxa_demangle");
    const char *plain =
        demangle && strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, NULL) : NULL;
    return plain ? plain : name;
}

static void name_frame(void *libdw, Dwfl *process, Dwarf_Addr address, FILE *out) {
    Dwfl_Module *module = LIBDW(dwfl_addrmodule)(process, address);
    if (!module) {
        fprintf(out, "%#lx\n", address);
        return;
    }
    const char *function = LIBDW(dwfl_module_addrname)(module, address);
    fprintf(out, "%.*s", LONGEST_LINE, function ? demangled(function) : "?");

    int number = 0;
    Dwfl_Line *line = LIBDW(dwfl_module_getsrc)(module, address);
    const char *file = line ? LIBDW(dwfl_lineinfo)(line, NULL, &number, NULL, NULL, NULL) : NULL;
    if (file) {
        fprintf(out, " at %s:%d\n", file, number);
        return;
    }
    Dwarf_Addr start;
    file = LIBDW(dwfl_module_info)(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    fprintf(out, " in %s+%#lx\n", file, address - start);
}

/* Runs in the copy, which need free nothing. */
static int name_frames(void *argument) {
    const struct request *request = argument;
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(NAMING_SECONDS);

    void *libdw = dlopen("libdw.so.1", RTLD_LAZY);
    if (!libdw)
        return EXIT_FAILURE;
    /* The standard search for debugging data would also ask servers. */
    Dwfl_Callbacks callbacks = {.find_elf = LIBDW(dwfl_linux_proc_find_elf),
                                .find_debuginfo = LIBDW(dwfl_build_id_find_debuginfo)};
    Dwfl *process = LIBDW(dwfl_begin)(&callbacks);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!process || !out || LIBDW(dwfl_linux_proc_report)(process, getpid()) ||
        LIBDW(dwfl_report_end)(process, NULL, NULL))
        return EXIT_FAILURE;

    for (int i = 0; i < request->count; i++) {
        fprintf(out, "    #%-2d ", i);
        name_frame(libdw, process, (Dwarf_Addr)request->addresses[i], out);
    }
    /* One write, so that the stacks of two ranks do not mingle. */
    return fclose(out) || write(request->fd, text, size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

void hw_backtrace_print_addresses(int fd, void *const *addresses, int count) {
    struct request request = {fd, count, addresses};
    int status = -1;
    char *stack = mmap(NULL, NAMING_STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack != MAP_FAILED) {
        /* Unlike fork, this runs no handlers, takes no locks and sends no SIGCHLD. */
        pid_t copy = clone(name_frames, stack + NAMING_STACK, 0, &request);
        while (copy > 0 && waitpid(copy, &status, __WALL) < 0 && errno == EINTR)
            continue;
        munmap(stack, NAMING_STACK);
    }
    if (status != 0)
        backtrace_symbols_fd(addresses, count, fd);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    struct stack *stack = argument;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (was_interrupted && !stack->crossed_signal)
        *stack = (struct stack){.crossed_signal = true};
    /* A return address lies just past its call, and perhaps on the next line. */
    if (address && stack->count >= 0)
        stack->frames[stack->count] = (void *)(address - !was_interrupted);
    stack->count += address != 0;
    return stack->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void hw_backtrace_print(int fd) {
    struct stack stack = {.count = -1}; /* leaves out this function */
    _Unwind_Backtrace(note_frame, &stack);
    hw_backtrace_print_addresses(fd, stack.frames, stack.count);
}
