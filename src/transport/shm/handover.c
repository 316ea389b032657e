#include "transport/shm/handover.h"

#include "base/fatal.h"
#include "base/random.h"
#include "boot/boot.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define KEY "shm"

static struct invitation {
    uint64_t socket_name;
    uint64_t secret[2];
} invitation;

union descriptor_control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static int open_socket(struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "hawser-%016llx",
             (unsigned long long)invitation.socket_name);
    int endpoint = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (endpoint < 0)
        hw_fatal("cannot open a socket to share memory with this node's other ranks: %m");
    return endpoint;
}

static bool is_same_user(int connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

int hw_handover_listen(void) {
    invitation = (struct invitation){hw_random(), {hw_random(), hw_random()}};
    struct sockaddr_un address;
    int listener = open_socket(&address);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, SOMAXCONN))
        hw_fatal("cannot listen for this node's other ranks: %m");
    hw_boot_put(KEY, &invitation, sizeof invitation);
    return listener;
}

static bool give_to(int connection, int descriptor) {
    uint64_t secret[2];
    if (!is_same_user(connection) ||
        TEMP_FAILURE_RETRY(recv(connection, secret, sizeof secret, 0)) != sizeof secret ||
        memcmp(secret, invitation.secret, sizeof secret) != 0)
        return false;

    union descriptor_control control = {.room = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof descriptor);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    struct iovec byte = {"", 1};
    struct msghdr message = {.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) < 0)
        hw_fatal("cannot hand shared memory to a rank of this node: %m");
    return true;
}

void hw_handover_give(int listener, int descriptor, int takers) {
    while (takers > 0) {
        int connection = (int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        if (connection < 0)
            hw_fatal("cannot accept a rank of this node: %m");
        takers -= give_to(connection, descriptor);
        close(connection);
    }
    close(listener);
}

int hw_handover_take(int giver_rank) {
    hw_boot_get(giver_rank, KEY, &invitation, sizeof invitation);
    struct sockaddr_un address;
    int connection = open_socket(&address);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)))
        hw_fatal("cannot reach rank %d to share memory: %m. The ranks of a node must be in one "
                 "network namespace; if they cannot be, set HAWSER_RANKS_PER_NODE=1",
                 giver_rank);
    if (!is_same_user(connection))
        hw_fatal("rank %d runs as another user, so this rank cannot share its memory", giver_rank);

    union descriptor_control control;
    char byte;
    struct iovec data = {&byte, 1};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (send(connection, invitation.secret, sizeof invitation.secret, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) != 1)
        hw_fatal("rank %d did not hand over this node's shared memory", giver_rank);
    if (message.msg_flags & MSG_CTRUNC)
        hw_fatal("cannot take this node's shared memory: too many open files (ulimit -n)");
    close(connection);

    int descriptor;
    memcpy(&descriptor, CMSG_DATA(&control.header), sizeof descriptor);
    return descriptor;
}
