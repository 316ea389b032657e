#include "output.h"

#include "base/clock.h"
#include "base/memory.h"
#include "options.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROMPT_DELAY = 50 * HW_MILLISECOND,
    PATIENCE = HW_SECOND, /* with the owner of a sink */
    MOST_HELD = HW_MIB,   /* for one stream; past it, the rank must wait */
    READ_SIZE = 64 * HW_KIB,
    STDIO_BLOCK = 4096,
};

struct text {
    char *bytes;
    size_t length, capacity;
};

struct sink {
    int file;
    struct stream *owner; /* the stream whose line is unfinished there */
    bool has_failed;
};

struct stream {
    int reader, writer; /* -1 once closed */
    int rank;
    const char *name;
    struct sink *sink;
    struct text held;
    size_t whole;         /* bytes held, up to the last newline */
    bool is_cut_by_stdio; /* the unfinished line is no prompt: its rest sits in the rank's buffer */
    bool was_interrupted; /* its line was ended for it */
    uint64_t line_began_at; /* the unfinished one */
    uint64_t waits_since;   /* for the sink; or 0 */
    uint64_t poured_at;     /* when it last delivered a block or more */
};

static struct sink sinks[] = {{.file = STDOUT_FILENO}, {.file = STDERR_FILENO}};
static size_t streams_per_rank;
static struct stream *streams;
static size_t stream_count;
static bool was_lost;

static bool is_same_file(int a, int b) {
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* A program buffers by lines, and uses colours, only if it writes to a terminal of its own. */
static bool open_terminal(int like, int ends[2]) {
    struct termios modes;
    struct winsize size;
    if (tcgetattr(like, &modes) != 0 || ioctl(like, TIOCGWINSZ, &size) != 0)
        return false;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    if (openpty(&ends[0], &ends[1], NULL, &modes, &size) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

void output_prepare(int ranks) {
    if (ranks == 1 && options.label == NO_LABEL)
        return;
    bool is_one_file = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    streams_per_rank = is_one_file && options.label != STREAM_LABEL ? 1 : 2;
    streams = hw_allocate_zeroed((size_t)ranks * streams_per_rank, sizeof *streams);
    for (int rank = 0; rank < ranks; rank++) {
        for (size_t kind = 0; kind < streams_per_rank; kind++) {
            struct sink *sink = &sinks[is_one_file ? 0 : kind];
            int ends[2];
            if (!open_terminal(sink->file, ends) && pipe2(ends, O_CLOEXEC) != 0)
                quit(EXIT_FAILURE, "cannot open files for %d ranks: %m (see ulimit -Hn)", ranks);
            fcntl(ends[0], F_SETFL, O_NONBLOCK);
            streams[stream_count++] = (struct stream){.reader = ends[0],
                                                      .writer = ends[1],
                                                      .rank = rank,
                                                      .name = kind ? "stderr" : "stdout",
                                                      .sink = sink};
        }
    }
}

void output_attach(int rank) {
    if (!streams)
        return;
    const struct stream *own = &streams[(size_t)rank * streams_per_rank];
    dup2(own[0].writer, STDOUT_FILENO);
    dup2(own[streams_per_rank - 1].writer, STDERR_FILENO);
}

static void close_end(int *end) {
    if (*end >= 0)
        close(*end);
    *end = -1;
}

void output_close(void) {
    for (size_t i = 0; i < stream_count; i++) {
        close_end(&streams[i].reader);
        close_end(&streams[i].writer);
    }
}

static void fail(struct sink *sink) {
    sink->has_failed = true;
    if (errno != EPIPE) {
        was_lost = true;
        fprintf(stderr, "mpiexec: cannot write the job's output: %m\n");
        return;
    }
    /* The ranks learn that the reader has left as they would without mpiexec. */
    for (size_t i = 0; i < stream_count; i++)
        if (streams[i].sink == sink)
            close_end(&streams[i].reader);
}

static void write_all(struct sink *sink, const char *bytes, size_t length) {
    for (size_t done = 0; done < length && !sink->has_failed;) {
        ssize_t count = write(sink->file, bytes + done, length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = sink->file, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            fail(sink);
    }
}

static void append(struct text *text, const char *bytes, size_t length) {
    text->bytes = hw_grow(text->bytes, &text->capacity, text->length + length, 1);
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
}

static void write_labelled(const struct stream *stream, const char *bytes, const char *end) {
    static struct text labelled;
    char label[32];
    if (options.label == RANK_LABEL)
        snprintf(label, sizeof label, "[%d] ", stream->rank);
    else
        snprintf(label, sizeof label, "[1,%d]<%s>: ", stream->rank, stream->name);

    labelled.length = 0;
    for (const char *line = bytes, *next; line < end; line = next) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        next = newline ? newline + 1 : end;
        if (line > bytes || stream->sink->owner != stream)
            append(&labelled, label, strlen(label));
        append(&labelled, line, (size_t)(next - line));
    }
    write_all(stream->sink, labelled.bytes, labelled.length);
}

static void end_line(struct sink *sink) {
    write_all(sink, "\n", 1);
    sink->owner->was_interrupted = true;
    sink->owner = NULL;
}

static void emit(struct stream *stream, size_t length) {
    struct sink *sink = stream->sink;
    struct text *held = &stream->held;
    if (sink->owner && sink->owner != stream)
        end_line(sink);
    size_t skipped = stream->was_interrupted && held->bytes[0] == '\n';
    if (options.label == NO_LABEL)
        write_all(sink, held->bytes + skipped, length - skipped);
    else
        write_labelled(stream, held->bytes + skipped, held->bytes + length);

    sink->owner = held->bytes[length - 1] == '\n' ? NULL : stream;
    held->length -= length;
    memmove(held->bytes, held->bytes + length, held->length);
    stream->whole = 0;
    stream->waits_since = 0;
    stream->was_interrupted = false;
}

/* When the unfinished line that a stream holds is to be shown. */
static uint64_t showing_time(const struct stream *stream) {
    if (stream->sink->owner == stream || stream->reader < 0 || stream->held.length >= MOST_HELD)
        return 0;
    return stream->is_cut_by_stdio ? UINT64_MAX : stream->line_began_at + PROMPT_DELAY;
}

/* Writes what is due, and returns when to try again. */
static uint64_t pump(struct stream *stream, uint64_t now) {
    while (stream->held.length) {
        if (!stream->whole && now < showing_time(stream))
            return showing_time(stream);
        const struct stream *owner = stream->sink->owner;
        if (owner && owner != stream && owner->reader >= 0) {
            stream->waits_since = stream->waits_since ? stream->waits_since : now;
            uint64_t limit = hw_max(stream->waits_since, owner->poured_at) + PATIENCE;
            if (now < limit)
                return limit;
        }
        emit(stream, stream->whole ? stream->whole : stream->held.length);
    }
    return UINT64_MAX;
}

/* Returns whether there was anything to read. */
static bool fill(struct stream *stream, uint64_t now) {
    static char bytes[READ_SIZE];
    ssize_t count = stream->reader < 0 ? 0 : read(stream->reader, bytes, sizeof bytes);
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN)
            close_end(&stream->reader);
        return false;
    }
    const char *newline = memrchr(bytes, '\n', (size_t)count);
    if (newline || stream->whole == stream->held.length)
        stream->line_began_at = now;
    if (newline)
        stream->whole = stream->held.length + (size_t)(newline + 1 - bytes);
    if (count >= STDIO_BLOCK - 1) /* a terminal delivers one byte less */
        stream->poured_at = now;
    stream->is_cut_by_stdio = count % STDIO_BLOCK == 0;
    append(&stream->held, bytes, (size_t)count);
    return true;
}

static int pump_all(void) {
    uint64_t now = hw_now(), next = UINT64_MAX;
    /* An owner that ends its line must let the others in before it begins the next. */
    for (size_t i = 0; i < HW_COUNT_OF(sinks); i++) {
        struct stream *owner = sinks[i].owner;
        if (owner && owner->held.length)
            emit(owner, owner->whole ? owner->whole : owner->held.length);
    }
    for (size_t i = 0; i < stream_count; i++)
        if (streams[i].waits_since)
            pump(&streams[i], now);
    for (size_t i = 0; i < stream_count; i++)
        next = hw_min(next, pump(&streams[i], now));
    return next == UINT64_MAX ? -1 : (int)((next - now) / HW_MILLISECOND) + 1;
}

void output_forward(int until) {
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < stream_count; i++)
        close_end(&streams[i].writer);

    struct pollfd *watched = hw_allocate_zeroed(stream_count + 1, sizeof *watched);
    watched[stream_count] = (struct pollfd){.fd = until, .events = POLLIN};
    for (int timeout = -1; !watched[stream_count].revents; timeout = pump_all()) {
        for (size_t i = 0; i < stream_count; i++)
            watched[i] =
                (struct pollfd){.fd = streams[i].held.length < MOST_HELD ? streams[i].reader : -1,
                                .events = POLLIN};
        poll(watched, stream_count + 1, timeout);
        uint64_t now = hw_now();
        for (size_t i = 0; i < stream_count; i++)
            if (watched[i].revents)
                fill(&streams[i], now);
    }
    free(watched);
}

void output_drain(bool message_follows) {
    for (size_t i = 0; i < stream_count; i++) {
        while (fill(&streams[i], 0))
            continue;
        close_end(&streams[i].reader);
    }
    pump_all();
    struct sink *errors = streams ? streams[streams_per_rank - 1].sink : NULL;
    if (message_follows && errors && errors->owner)
        end_line(errors);
}

bool output_was_lost(void) {
    return was_lost;
}
