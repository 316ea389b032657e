/* The rank's end of PMI-1: Hawser's mpiexec, Hydra, Flux, and srun --mpi=pmi2. */
#include "base/fatal.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/launcher.h"
#include "boot/pmi_line.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A value travels in hexadecimal, in parts. The last part ends in a full stop. */
enum { PART_BYTES = 320, LONGEST_NAME = 256 };

static struct {
    int socket, rank, size;
    size_t part_bytes;
    char job[LONGEST_NAME + 1];
    char answer[4 * HW_PMI_LINE];
} pmi;

/* Reads the answer to a request, and returns whether the launcher granted it. */
static bool is_granted(bool was_sent, const char *expected) {
    size_t length = 0;
    while (!length || pmi.answer[length - 1] != '\n') {
        size_t room = sizeof pmi.answer - length;
        ssize_t count =
            was_sent ? TEMP_FAILURE_RETRY(read(pmi.socket, pmi.answer + length, room)) : 0;
        if (count <= 0)
            hw_fatal("lost the connection to the launcher");
        length += (size_t)count;
    }
    pmi.answer[length - 1] = '\0';

    char command[32];
    return hw_pmi_text(pmi.answer, "cmd", command, sizeof command) &&
           strcmp(command, expected) == 0 && hw_pmi_number(pmi.answer, "rc", 0) == 0;
}

static void expect(bool was_sent, const char *expected) {
    if (!is_granted(was_sent, expected))
        hw_fatal("expected %s from the launcher, but it said \"%s\"", expected, pmi.answer);
}

static void ask(const char *command, const char *expected) {
    expect(hw_pmi_send(pmi.socket, "cmd=%s", command), expected);
}

static void take_text(const char *key, char *value, size_t capacity) {
    if (!hw_pmi_text(pmi.answer, key, value, capacity))
        hw_fatal("found no usable %s in the launcher's answer \"%s\"", key, pmi.answer);
}

static int *ask_hosts(void) {
    /* With this distribution, Slurm's mapping claims a host for each rank. */
    const char *distribution = getenv("SLURM_DISTRIBUTION");
    if (distribution && strcmp(distribution, "arbitrary") == 0)
        return NULL;

    char mapping[sizeof pmi.answer];
    int *hosts = hw_allocate_zeroed((size_t)pmi.size, sizeof *hosts);
    if (is_granted(hw_pmi_send(pmi.socket, "cmd=get kvsname=%s key=PMI_process_mapping", pmi.job),
                   "get_result") &&
        hw_pmi_text(pmi.answer, "value", mapping, sizeof mapping) &&
        hw_pmi_parse_mapping(mapping, hosts, pmi.size))
        return hosts;
    free(hosts);
    return NULL;
}

static void ask_placement(struct hw_placement *placement) {
    ask("get_maxes", "maxes");
    int longest_value = hw_pmi_number(pmi.answer, "vallen_max", HW_PMI_LINE);
    pmi.part_bytes = hw_min(PART_BYTES, (size_t)(longest_value > 4 ? longest_value - 2 : 2) / 2);
    ask("get_appnum", "appnum");
    placement->program = hw_pmi_number(pmi.answer, "appnum", 0);
    ask("get_universe_size", "universe_size");
    placement->universe_size = hw_pmi_number(pmi.answer, "size", 0);
    ask("get_my_kvsname", "my_kvsname");
    take_text("kvsname", pmi.job, sizeof pmi.job);
    placement->hosts = ask_hosts();
}

static void join(struct hw_placement *placement) {
    /* Programs that this rank starts are not this rank. */
    fcntl(pmi.socket, F_SETFD, FD_CLOEXEC);
    *placement = (struct hw_placement){.rank = pmi.rank, .size = pmi.size};
    ask("init pmi_version=1 pmi_subversion=1", "response_to_init");
    if (!hw_pmi_number(pmi.answer, "hawser", 0)) {
        ask_placement(placement);
        return;
    }

    /* Hawser's own launcher says everything at once, which saves five round trips. */
    take_text("kvsname", pmi.job, sizeof pmi.job);
    pmi.part_bytes = PART_BYTES;
    placement->program = hw_pmi_number(pmi.answer, "appnum", 0);
    placement->universe_size = hw_pmi_number(pmi.answer, "universe", 0);
    placement->cores = hw_pmi_number(pmi.answer, "cores", 0);
    placement->generation = hw_pmi_number(pmi.answer, "generation", 0);
    placement->hosts = hw_allocate_zeroed((size_t)pmi.size, sizeof *placement->hosts);
    placement->can_rejoin = true;
}

static void leave(void) {
    ask("finalize", "finalize_ack");
}

static void abort_job(int status) {
    hw_pmi_send(pmi.socket, "cmd=abort exitcode=%d", status);
}

static const char digits[] = "0123456789abcdef";

static void put(const char *key, const void *value, size_t size) {
    const unsigned char *bytes = value;
    size_t done = 0, part = 0;
    do {
        char text[2 * PART_BYTES + 1] = "";
        for (size_t i = 0; i < pmi.part_bytes && done < size; i++, done++) {
            text[2 * i] = digits[bytes[done] / 16];
            text[2 * i + 1] = digits[bytes[done] % 16];
        }
        expect(hw_pmi_send(pmi.socket, "cmd=put kvsname=%s key=%s-%d-%zu value=%s%s", pmi.job, key,
                           pmi.rank, part++, text, done == size ? "." : ""),
               "put_result");
    } while (done < size);
}

static void fence(void) {
    ask("barrier_in", "barrier_out");
}

static size_t get(int rank, const char *key, void *value, size_t capacity) {
    unsigned char *bytes = value;
    for (size_t size = 0, part = 0;; part++) {
        char text[2 * PART_BYTES + sizeof "."];
        expect(
            hw_pmi_send(pmi.socket, "cmd=get kvsname=%s key=%s-%d-%zu", pmi.job, key, rank, part),
            "get_result");
        take_text("value", text, sizeof text);
        size_t count = strspn(text, digits) / 2;
        for (size_t i = 0; i < count && size + i < capacity; i++)
            bytes[size + i] = (unsigned char)(16 * (strchr(digits, text[2 * i]) - digits) +
                                              (strchr(digits, text[2 * i + 1]) - digits));
        size += count;
        if (text[2 * count])
            return size;
    }
}

const struct hw_launcher *hw_pmi_adopt(int socket, int rank, int size) {
    static const struct hw_launcher launcher = {
        .join = join, .leave = leave, .abort = abort_job, .put = put, .fence = fence, .get = get};
    pmi.socket = socket;
    pmi.rank = rank;
    pmi.size = size;
    return &launcher;
}

/* The variables outlive the socket in a rank's children, where its number may mean another file.
 * A launcher's socket is one of a nameless pair that another process made. */
static bool leads_to_launcher(int socket) {
    struct sockaddr_un address;
    struct ucred maker;
    socklen_t address_size = sizeof address, maker_size = sizeof maker;
    return getpeername(socket, (struct sockaddr *)&address, &address_size) == 0 &&
           address_size == sizeof address.sun_family &&
           getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &maker_size) == 0 &&
           maker.pid != getpid();
}

const struct hw_launcher *hw_pmi_find(void) {
    int socket, rank, size;
    bool found = hw_variable_count("PMI_FD", &socket) && hw_variable_count("PMI_RANK", &rank) &&
                 hw_variable_count("PMI_SIZE", &size) && rank < size && leads_to_launcher(socket);
    return found ? hw_pmi_adopt(socket, rank, size) : NULL;
}
