/* mpiexec's command line, and what it reads to place ranks. Nothing is started. The input is
 *
 *   words, one on each line | the text of whichever file they name | variables, one on each line */
#include "fuzz.h"

#include "mpiexec/binding.h"
#include "mpiexec/placement.h"

#include <limits.h>
#include <unistd.h>

FILE *__real_fopen(const char *path, const char *mode);
_Noreturn void __real__Exit(int status);
int __real_fclose(FILE *file);

static char *file_text, **own_environment;
static size_t file_size;
static FILE *open_file, *own_output, *own_errors, *nowhere;

/* Stands in for a host of three sockets, or whatever else is counted. */
int binding_ranks_to_fill(void) {
    return (int)hw_min(3 * (size_t)options.binding.ranks_per_object, INT_MAX);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    if (!file_text)
        return __real_fopen(path, mode);
    return open_file = fmemopen(file_text, file_size, "r");
}

int __wrap_fclose(FILE *file) {
    open_file = NULL;
    return __real_fclose(file);
}

/* A failed CHECK has status 1, which no refusal of a command line has. */
void __wrap__Exit(int status) {
    if (status == EXIT_FAILURE)
        abort();
    if (!file_text)
        __real__Exit(status);
    refuse_input();
}

static void start(void) {
    own_environment = environ;
    own_output = stdout;
    own_errors = stderr;
    nowhere = fopen("/dev/null", "w");
    seed_texts((const char *[]){
        "-n\n2\n-env\nA\nb\n--map-by=ppr:2:node\n-x\nC\n./a\n:\n-np=3\n-wdir\nd\n--\n./b\n-x",
        "--bind-to\ncore\n--map-by\nsocket:PE=2\n-l\n-genvlist\nA,B\n--mca\na\nb\n-stdin\n0\n./a",
        "-host\na:2,b,::1\n-ppn\n2\n-timeout\n5\n--output\ntag\n./a",
        "-f\nhosts\n./a|\xef\xbb\xbf# mine\r\na slots=2 max_slots=4\r\n\r\nb:3 # new\nc 2\n",
        "-configfile\njob|# two programs\n-n 2 a 'b c' \"$HOME\"\r\n\n-n 1 -host h b # last\n",
        "./a||SLURM_JOB_NUM_NODES=2\nSLURM_NTASKS=8\nSLURM_STEP_NUM_TASKS=1\nMPIEXEC_TIMEOUT=9",
        "./a|a\na\nb\n|PBS_NODEFILE=nodes", NULL});
}

static void split(char *text, char *lines[], size_t capacity) {
    memset(lines, 0, capacity * sizeof *lines);
    for (size_t i = 0; text && i + 1 < capacity; i++)
        lines[i] = strsep(&text, "\n");
}

/* Millions of ranks are allowed, but slow. */
static bool has_large_number(const char *input, size_t size) {
    for (size_t at = 0; at < size; at++)
        if (strspn(input + at, "0123456789") > 4)
            return true;
    return false;
}

static void run(char *input, size_t size) {
    static char *words[64], *variables[8];
    bool is_large = has_large_number(input, size);
    char *end = input + size, *first = memchr(input, '|', size);
    file_text = first ? first + 1 : end;
    char *second = memchr(file_text, '|', (size_t)(end - file_text));
    file_size = (size_t)((second ? second : end) - file_text);
    /* A config file's words are expanded, which must not search the disk or the list of users. */
    if (memchr(file_text, '~', file_size) || memchr(input, '*', size) || memchr(input, '?', size) ||
        memchr(input, '[', size))
        return;
    *(first ? first : end) = '\0';
    split(input, words, HW_COUNT_OF(words));
    split(second ? second + 1 : NULL, variables, HW_COUNT_OF(variables));
    environ = variables;
    stdout = stderr = nowhere;

    options_parse(words);
    if (is_large)
        return;
    struct runs placement = placement_make();
    int asked = 0, placed = 0;
    for (size_t i = 0; i < options.program_count; i++)
        asked += options.programs[i].ranks;
    for (size_t i = 0; i < placement.count; i++)
        placed += placement.items[i].ranks;
    CHECK(asked > 0 && asked == placement.size && (!placement.count || placed == asked));
    free(placement.items);
}

static void tidy(void) {
    environ = own_environment;
    stdout = own_output;
    stderr = own_errors;
    file_text = NULL;
    if (open_file)
        fclose(open_file);
    for (size_t i = 0; i < options.program_count; i++)
        free(options.programs[i].command.items);
    free(options.programs);
    free(options.arguments.items);
    options = (struct options){0};
}

const struct target mpiexec_target = {"mpiexec", start, run, tidy};
