#include "rank.h"

#include "audit.h"
#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *rank_own_path(void) {
    static char path[PATH_MAX];
    if (!*path && readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        quit(EXIT_FAILURE, "cannot read /proc/self/exe: %m");
    return path;
}

static bool matches_any(const char *variable, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(variable, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

/* Whether the NAME=VALUE is one by which launchers tell a process its place. */
static bool is_from_launcher(const char *variable) {
    static const char *const prefixes[] = {
        "PMI_",           "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCAL", "MV2_COMM_WORLD_",
        "HAWSER_APPNUM=", NULL};
    return matches_any(variable, prefixes) &&
           !matches_any(variable, (const char *[]){"PMIX_MCA_", NULL});
}

static void keep_variables(bool is_kept(const char *, const struct program *),
                           const struct program *program) {
    char **end = environ;
    for (char **variable = environ; *variable; variable++)
        if (is_kept(*variable, program))
            *end++ = *variable;
    *end = NULL;
}

static bool is_not_from_launcher(const char *variable, const struct program *program) {
    (void)program;
    return !is_from_launcher(variable);
}

void rank_forget_outer_job(void) {
    keep_variables(is_not_from_launcher, NULL);
}

static bool names(const struct words *list, const char *variable) {
    size_t length = strcspn(variable, "=");
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i], variable, length) == 0 && !list->items[i][length])
            return true;
    return false;
}

static bool is_listed(const char *variable, const struct program *program) {
    return is_from_launcher(variable) || names(&program->kept, variable) ||
           names(&options.all.kept, variable) ||
           (options.report && matches_any(variable, (const char *[]){"HAWSER_REPORT=", NULL}));
}

static void set_variables(const struct program *program) {
    for (size_t i = 0; i < program->variables.count; i++)
        putenv(program->variables.items[i]);
}

/* Adds to a list, unless the user or an outer mpiexec has put the mark there. */
static void extend_variable(const char *name, char separator, const char *mark, const char *item) {
    const char *before = getenv(name);
    if (!before || !*before)
        setenv(name, item, 1);
    else if (!strstr(before, mark))
        putenv(hw_format("%s=%s%c%s", name, before, separator, item));
}

static void redirect_mpi_libraries(void) {
    const char *self = rank_own_path();
    int folder_length = (int)(strrchr(self, '/') - self);
    int prefix_length = (int)((const char *)memrchr(self, '/', (size_t)folder_length) - self);
    const char *library = hw_format("%.*s/lib/" AUDIT_LIBRARY, prefix_length, self);
    extend_variable("LD_AUDIT", ':', library, library);
    extend_variable("GLIBC_TUNABLES", ':', AUDIT_TLS_TUNABLE, AUDIT_TLS_TUNABLE AUDIT_TLS_USUAL);
    /* With an audit library, glibc's clean-up for Valgrind frees memory that it never allocated. */
    extend_variable("VALGRIND_OPTS", ' ', "--run-libc-freeres", "--run-libc-freeres=no");
}

static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

/* Looks as a shell would, and then in the working folder, as other launchers do. */
static const char *find_program(const char *name, const char *first, const char *then) {
    if (strchr(name, '/'))
        return name;
    char *folders = hw_format("%s:%s:.", first ? first : "", then ? then : "/usr/bin:/bin");
    while (folders) {
        const char *folder = strsep(&folders, ":");
        char *path = hw_format("%s/%s", folder, name);
        if (*folder && is_program(path))
            return path;
        free(path);
    }
    return hw_format("./%s", name);
}

int rank_execute(const struct program *program, const char **reason) {
    const char *name = program->command.items[0], *inherited_path = getenv("PATH");
    if (program->inherits_nothing || options.all.inherits_nothing)
        keep_variables(is_listed, program);
    set_variables(&options.all);
    set_variables(program);
    if (!options.keeps_mpi)
        redirect_mpi_libraries();

    const char *folder = program->folder ? program->folder : options.all.folder;
    /* A relative program is looked for in its working folder, then where mpiexec was typed. */
    const char *from_here =
        folder && *name != '/' && is_program(name) ? realpath(name, NULL) : NULL;
    if (folder && chdir(folder) != 0) {
        *reason = hw_format("cannot enter the folder %s: %m", folder);
        return EXIT_FAILURE;
    }
    if (folder)
        setenv("PWD", get_current_dir_name(), 1);

    const char *path =
        find_program(name, program->path, getenv("PATH") ? getenv("PATH") : inherited_path);
    path = from_here && !is_program(path) ? from_here : path;
    execvp(path, program->command.items);
    int cause = errno;
    bool exists = access(path, F_OK) == 0;
    *reason = hw_format("cannot run %s: %s", name,
                        cause == ENOENT && exists ? "its interpreter is missing" : strerror(cause));
    return exists ? CANNOT_EXECUTE : NOT_FOUND;
}
