/* Unwinding allocates nothing, but naming the frames takes libdw and a working heap. So another
 * program, tools/backtrace, does that. If it fails, this one prints what the loader knows. */
#include "base/backtrace.h"

#include "base/companion.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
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
    int status = 0;
    while (started && waitpid(namer, &status, 0) < 0 && errno == EINTR)
        continue;
    return started && status == 0;
}

void hw_backtrace_print_addresses(int fd, void *const *addresses, int count) {
    if (!name_frames(fd, addresses, count))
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
    return stack->count < HW_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void hw_backtrace_print(int fd) {
    struct stack stack = {.count = -1}; /* leaves out this function */
    _Unwind_Backtrace(note_frame, &stack);
    hw_backtrace_print_addresses(fd, stack.frames, stack.count);
}
