#include "mpi/dynamic/socket.h"

#include "core/wait.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static socklen_t address_of(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t room = sizeof address->sun_path - 1;
    size_t length = snprintf(address->sun_path + 1, room, "hawser/%u/%s", geteuid(), name);
    return offsetof(struct sockaddr_un, sun_path) + 1 + hw_min(length, room);
}

static int give_up(int socket, int cause) {
    close(socket);
    errno = cause;
    return -1;
}

/* Abstract sockets have no permissions, so each end checks the other. */
static int keep_if_same_user(int socket) {
    struct ucred other;
    socklen_t size = sizeof other;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size) || other.uid != geteuid())
        return give_up(socket, EACCES);
    return socket;
}

static int open_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int socket_listen(const char *name) {
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    int listener = open_socket();
    if (listener < 0)
        return -1;
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN))
        return give_up(listener, errno);
    return listener;
}

int socket_connect(const char *name) {
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    int socket = open_socket();
    if (socket < 0)
        return -1;
    struct hw_waiter waiter = hw_waiter_unannounced(hw_lane(0));
    for (; connect(socket, (struct sockaddr *)&address, size); hw_wait_step(&waiter))
        if (errno != EAGAIN)
            return give_up(socket, errno);
    return keep_if_same_user(socket);
}

int socket_accept(int listener) {
    for (;;) {
        int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (socket < 0 || keep_if_same_user(socket) >= 0)
            return socket;
    }
}

/* Adds what a send or receive moved. Returns whether the socket still works. */
static bool account(ssize_t result, size_t *done) {
    if (result > 0)
        *done += result;
    if (result == 0)
        errno = ECONNRESET;
    return result > 0 || errno == EAGAIN || errno == EINTR;
}

bool socket_swap(int socket, const void *out, size_t out_size, void *in, size_t in_size) {
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    size_t sent = 0, got = 0;
    for (struct hw_waiter waiter = hw_waiter_unannounced(hw_lane(0));; hw_wait_step(&waiter)) {
        if (sent < out_size &&
            !account(send(socket, (const char *)out + sent, out_size - sent, flags), &sent))
            return false;
        if (got < in_size && !account(recv(socket, (char *)in + got, in_size - got, flags), &got))
            return false;
        if (sent == out_size && got == in_size)
            return true;
    }
}
