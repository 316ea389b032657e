/* Tells a lost peer from one that is slow, or stopped in a debugger.
 *
 * A sender whose batches go unacknowledged asks for an answer, which the peer's courier gives. If
 * none comes, the question is put to the peer's kernel: a lifeline is a bare TCP connection to its
 * endpoint, which stays up for as long as the process exists and can be reached. RDMA hardware
 * answers for a stopped process likewise, so there the provider's errors decide. */
#include "base/clock.h"
#include "base/fatal.h"
#include "base/settings.h"
#include "transport/ofi/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    SILENCE = HW_SECOND,
    STOPPING_SILENCE = 50 * HW_MILLISECOND,
    /* A launcher that sees a rank die ends the job within this, and with that rank's status. */
    LAUNCHER_SECONDS = 3,
    KEEPALIVE_PROBES = 2,
};

static void drop_lifeline(struct hw_health *health) {
    if (health->lifeline >= 0)
        close(health->lifeline);
    health->lifeline = -1;
}

static int throw_lifeline(struct hw_stream *stream) {
    struct sockaddr_storage address = {0};
    memcpy(&address, stream->remote->contact.addresses[hw_endpoint_index(stream->remote_lane)],
           sizeof(struct sockaddr_in6));
    int line = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (line < 0)
        return errno;
    stream->health.lifeline = line;
    const int one = 1, probes = KEEPALIVE_PROBES;
    setsockopt(line, SOL_SOCKET, SO_KEEPALIVE, &one, sizeof one);
    setsockopt(line, IPPROTO_TCP, TCP_KEEPIDLE, &one, sizeof one);
    setsockopt(line, IPPROTO_TCP, TCP_KEEPINTVL, &one, sizeof one);
    setsockopt(line, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof probes);
    setsockopt(line, IPPROTO_TCP, TCP_SYNCNT, &one, sizeof one);
    return connect(line, (struct sockaddr *)&address, sizeof address) ? errno : 0;
}

/* 0 while it holds, EINPROGRESS before it does, and otherwise why it broke. */
static int pull_lifeline(struct hw_stream *stream) {
    struct hw_health *health = &stream->health;
    int error = health->lifeline < 0 ? throw_lifeline(stream) : 0;
    if (!error || error == EINPROGRESS) {
        struct pollfd line = {health->lifeline, POLLOUT | POLLRDHUP, 0};
        poll(&line, 1, 0);
        if (line.revents == POLLOUT || !line.revents)
            return line.revents ? 0 : EINPROGRESS;
        getsockopt(line.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    drop_lifeline(health);
    return error ? error : ECONNRESET;
}

static _Noreturn void lose(const struct hw_stream *stream, const char *reason) {
    hw_fatal("lost rank %d%s on host %s: %s", (int)stream->name.rank,
             stream->name.job == hw_job_id ? "" : " of another job", stream->remote->contact.host,
             reason);
}

static bool has_lasted(uint64_t *since, uint64_t now, int seconds) {
    if (!*since)
        *since = now;
    return seconds && now - *since >= (uint64_t)seconds * HW_SECOND;
}

static int launcher_seconds(void) {
    int timeout = hw_settings.network_timeout;
    return timeout && timeout < LAUNCHER_SECONDS ? timeout : LAUNCHER_SECONDS;
}

static void write_off(struct hw_stream *stream) {
    stream->health.is_closed = true;
    drop_lifeline(&stream->health);
    hw_stream_push(stream);
    hw_stream_wake(stream);
}

static void judge_silence(struct hw_stream *stream, uint64_t now, bool is_stopping) {
    struct hw_health *health = &stream->health;
    int error = hw_network.is_tcp       ? pull_lifeline(stream)
                : health->error         ? health->error
                : stream->refused_since ? ETIMEDOUT
                                        : 0;
    if (!error) {
        health->failing_since = 0;
        return;
    }
    bool has_exited = error == ECONNREFUSED;
    bool is_certain = has_exited || (!hw_network.is_tcp && health->error);
    bool is_over = has_lasted(&health->failing_since, now,
                              is_certain ? launcher_seconds() : hw_settings.network_timeout);
    if (is_certain ? health->may_have_left || (has_exited && is_stopping)
                   : is_over && health->may_have_left && !hw_network.is_tcp)
        write_off(stream);
    else if (is_over && has_exited)
        lose(stream, "it has exited");
    else if (is_over)
        lose(stream, hw_libfabric.strerror(error == EINPROGRESS ? ETIMEDOUT : error));
}

/* The peer answers, and so it has all that the connection still holds. A provider may replace a
 * broken connection in silence. */
static void judge_answers(struct hw_stream *stream, uint64_t now) {
    struct hw_health *health = &stream->health;
    drop_lifeline(health);
    health->failing_since = 0;
    if (health->acknowledged == stream->sent || stream->buffers)
        health->vain_since = 0;
    else if (has_lasted(&health->vain_since, now, hw_settings.network_timeout))
        lose(stream, "the connection broke, and packets were lost");
}

static bool is_settled(const struct hw_stream *stream) {
    return stream->health.is_closed || (stream->acknowledged == stream->sent && !stream->buffers &&
                                        !stream->is_waiting && !stream->rdmas);
}

static void check(struct hw_stream *stream, uint64_t now, bool is_stopping) {
    struct hw_health *health = &stream->health;
    if (health->has_lost_data && has_lasted(&health->lost_since, now, launcher_seconds()))
        lose(stream, hw_libfabric.strerror(health->error));
    if (is_settled(stream) || stream->acknowledged != health->acknowledged) {
        drop_lifeline(health);
        health->acknowledged = stream->acknowledged;
        health->asked_at = health->silent_since = health->failing_since = health->vain_since = 0;
        if (is_settled(stream) && health->is_watched && !health->may_have_left)
            hw_stream_signal(stream, HW_BATCH_NUMBERED | HW_BATCH_WANTS_ANSWER);
        return;
    }

    uint64_t patience = is_stopping ? STOPPING_SILENCE : SILENCE;
    if (health->was_heard && health->asked_at)
        judge_answers(stream, now);
    if (health->was_heard || !health->silent_since)
        health->silent_since = now;
    else if (now - health->silent_since >= patience)
        judge_silence(stream, now, is_stopping);
    health->was_heard = false;

    /* A stopped peer is not asked for ever, or the questions would fill its buffers. */
    if (now - health->asked_at >= patience && !stream->buffers && !health->is_closed &&
        (health->lifeline < 0 || health->failing_since)) {
        health->asked_at = now;
        hw_stream_signal(stream, HW_BATCH_WANTS_ANSWER);
    }
}

/* The provider would leave new connections waiting, and their senders would take this rank for a
 * slow one. */
void hw_health_check_descriptors(void) {
    static uint64_t exhausted_since;
    int probe = fcntl(hw_network.endpoints->reminder, F_DUPFD_CLOEXEC, 0);
    if (probe >= 0) {
        close(probe);
        exhausted_since = 0;
    } else if (has_lasted(&exhausted_since, hw_now(), hw_settings.network_timeout)) {
        hw_fatal("cannot accept connections: too many open files (ulimit -n)");
    }
}

bool hw_health_check(struct hw_endpoint *endpoint, bool is_stopping) {
    uint64_t now = hw_now();
    bool all_settled = true;
    HW_LIST_EACH (node, &endpoint->stream_list) {
        struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, node);
        check(stream, now, is_stopping);
        all_settled &= is_settled(stream);
    }
    hw_endpoint_push(endpoint);
    return all_settled;
}
