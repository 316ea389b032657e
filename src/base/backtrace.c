/* Unwinding allocates nothing, but naming the frames takes libdw and a working heap. So another
 * program, tools/backtrace, does that. If it fails, this one prints what the loader knows. */
#include "base/backtrace.h"

#include "base/companion.h"
#include "base/divert.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

struct stack {
    void *frames[HW_MOST_FRAMES];
    int count;
    bool crossed_signal;
};

static bool has_succeeded(pid_t namer) {
    int status = 0;
    while (waitpid(namer, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool name_frames(int fd, void *const *addresses, int count) {
    enum { WORD = 24 };
    char path[PATH_MAX], output[WORD], process[WORD], frames[HW_MOST_FRAMES][WORD];
    char *arguments[HW_MOST_FRAMES + 4] = {path, output, process};
    int inherited = dup(fd);
    snprintf(output, WORD, "%d", inherited);
    snprintf(process, WORD, "%d", getpid());
    for (int i = 0; i < count && i < HW_MOST_FRAMES; i++)
        snprintf(arguments[3 + i] = frames[i], WORD, "%#lx", (uintptr_t)addresses[i]);

    /* With no environment, nothing is preloaded and libdw asks no server for debugging data. */
    pid_t namer;
    bool started = hw_companion_path(path, "backtrace") &&
                   posix_spawn(&namer, path, NULL, NULL, arguments, (char *[]){NULL}) == 0;
    close(inherited);
    return started && has_succeeded(namer);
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
    return stack->count < HW_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void hw_backtrace_print(int fd) {
    struct stack stack = {.count = -1}; /* leaves out this function */
    _Unwind_Backtrace(note_frame, &stack);
    if (!name_frames(fd, stack.frames, stack.count))
        backtrace_symbols_fd(stack.frames, stack.count, fd);
}

struct placing {
    uintptr_t address;
    struct hw_site site;
};

/* dladdr would wait for any dlopen, whose constructors may be waiting for this thread. */
static int place_in_object(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct placing *placing = argument;
    uintptr_t offset = placing->address - object->dlpi_addr;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
            continue;
        struct hw_site *site = &placing->site;
        site->offset = offset;
        if (*object->dlpi_name)
            snprintf(site->object, sizeof site->object, "%s", object->dlpi_name);
        else if (readlink("/proc/self/exe", site->object, sizeof site->object - 1) < 0)
            site->offset = 0;
        return 1;
    }
    return 0;
}

struct hw_site hw_site_of(const void *code) {
    struct placing placing = {.address = (uintptr_t)code};
    dl_iterate_phdr(place_in_object, &placing);
    return placing.site;
}

static bool is_library(const struct hw_site *site, const char *const *names) {
    for (const char *file = basename(site->object); *names; names++)
        if (strncmp(file, *names, strlen(*names)) == 0)
            return true;
    return false;
}

struct call_frames {
    const void *call, *caller;
};

/* The last frame of Hawser's before the stack leaves for the program, and the program's first. */
static struct call_frames find_call(void) {
    static const char *const own[] = {"libhawser",    "libmpi.so",    "libmpi_abi.so",
                                      "libmpich.so",  "libmpicxx.so", "libmpichcxx.so",
                                      "liboshmem.so", "libgasnet",    NULL};
    static const char *const bindings[] = {"libmpifort.so", "libmpichfort.so", NULL};
    struct stack stack = {0};
    _Unwind_Backtrace(note_frame, &stack);
    struct call_frames found = {0};
    for (int i = 0; i < stack.count && !found.caller; i++) {
        struct hw_site site = hw_site_of(stack.frames[i]);
        if (is_library(&site, own))
            found.call = stack.frames[i];
        else if (!is_library(&site, bindings))
            found.caller = stack.frames[i];
    }
    return found;
}

void hw_backtrace_find_call(struct hw_site *call, struct hw_site *caller) {
    struct call_frames found = find_call();
    *call = hw_site_of(found.call);
    *caller = hw_site_of(found.caller);
}

const char *hw_backtrace_call_symbol(void) {
    Dl_info found;
    const void *function =
        hw_divert_follow(_Unwind_FindEnclosingFunction((char *)find_call().call + 1));
    return dladdr(function, &found) && found.dli_sname ? found.dli_sname : "";
}

static void read_line(FILE *in, char *line, int capacity) {
    if (fgets(line, capacity, in))
        line[strcspn(line, "\n")] = '\0';
}

void hw_site_name(const struct hw_site *site, struct hw_site_name *name) {
    *name = (struct hw_site_name){0};
    char path[PATH_MAX], object[sizeof site->object + 1], offset[24];
    snprintf(object, sizeof object, "%.*s", (int)sizeof site->object, site->object);
    snprintf(offset, sizeof offset, "%#lx", site->offset);
    int ends[2];
    if (!*object || !hw_companion_path(path, "backtrace") || pipe2(ends, O_CLOEXEC))
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t namer;
    bool started =
        posix_spawn(&namer, path, &actions, NULL, (char *[]){path, "--site", object, offset, NULL},
                    (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *in = fdopen(ends[0], "r");
    if (in) {
        read_line(in, name->function, sizeof name->function);
        read_line(in, name->line, sizeof name->line);
        read_line(in, name->inlined_call, sizeof name->inlined_call);
        fclose(in);
    }
    if (started)
        has_succeeded(namer);
}
