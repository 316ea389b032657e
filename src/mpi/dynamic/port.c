/* Ports and published names. Each is a listening socket, which ends with its process. */
#include "base/map.h"
#include "base/random.h"
#include "base/thread.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The smaller MPI_MAX_PORT_NAME of the two ABIs, whose programs may look up each other's names. */
enum { ANSWER_SIZE = 256 };

struct listener {
    struct hw_list node;
    char name[PORT_NAME_SIZE];
    int socket;
    /* Of a published name. A thread answers, since the program may be outside MPI. */
    char answer[ANSWER_SIZE];
    pthread_t answerer;
};

static struct hw_list ports = HW_LIST_EMPTY(ports), services = HW_LIST_EMPTY(services);
static struct hw_lock lock; /* over both lists */

static void add(struct hw_list *list, struct listener *listener) {
    hw_guard(&lock);
    hw_list_append(list, &listener->node);
    hw_unguard(&lock);
}

static struct listener *find_locked(struct hw_list *list, const char *name) {
    HW_LIST_EACH (node, list) {
        struct listener *listener = HW_CONTAINER_OF(node, struct listener, node);
        if (strcmp(listener->name, name) == 0)
            return listener;
    }
    return NULL;
}

static void end(struct listener *listener) {
    shutdown(listener->socket, SHUT_RDWR);
    if (*listener->answer)
        pthread_join(listener->answerer, NULL);
    close(listener->socket);
    free(listener);
}

/* Returns whether there was one with this name and answer. */
static bool withdraw(struct hw_list *list, const char *name, const char *answer) {
    hw_guard(&lock);
    struct listener *listener = find_locked(list, name);
    bool matches = listener && strcmp(listener->answer, answer) == 0;
    if (matches)
        hw_list_remove(&listener->node);
    hw_unguard(&lock);
    if (matches)
        end(listener);
    return matches;
}

static void end_list(struct hw_list *list) {
    HW_LIST_EACH (node, list) {
        hw_list_remove(node);
        end(HW_CONTAINER_OF(node, struct listener, node));
    }
}

static void end_all(void) {
    end_list(&services);
    end_list(&ports);
}

MODULE(.stop = end_all)

int port_listen(char name[PORT_NAME_SIZE]) {
    snprintf(name, PORT_NAME_SIZE, "port-%016lx", hw_random());
    return socket_listen(name);
}

int port_find(const char *name) {
    hw_guard(&lock);
    const struct listener *port = find_locked(&ports, name);
    int socket = port ? port->socket : -1;
    hw_unguard(&lock);
    return socket;
}

int PMPI_Open_port(MPI_Info info, char *port_name) {
    REQUIRE_RUNNING();
    (void)NEED_INFO(NULL, info);
    REQUIRE_POINTER(NULL, port_name);
    struct listener port = {0};
    port.socket = port_listen(port.name);
    REQUIRE(NULL, port.socket >= 0, MPI_ERR_PORT, "cannot open a port: %s", strerror(errno));
    add(&ports, hw_duplicate(&port, sizeof port));
    memcpy(port_name, port.name, strlen(port.name) + 1);
    return MPI_SUCCESS;
}

int PMPI_Close_port(const char *port_name) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, port_name);
    REQUIRE(NULL, withdraw(&ports, port_name, ""), MPI_ERR_PORT,
            "this process has no open port \"%s\"", port_name);
    return MPI_SUCCESS;
}

/* Checks what the three calls share. A socket's name is short, so it holds a hash. */
static int name_socket(const char *service_name, MPI_Info info, const char *port_name,
                       char name[PORT_NAME_SIZE]) {
    REQUIRE_RUNNING();
    (void)NEED_INFO(NULL, info);
    REQUIRE_POINTER(NULL, service_name);
    REQUIRE_POINTER(NULL, port_name);
    uint64_t hash = 0;
    for (const char *letter = service_name; *letter; letter++)
        hash = hw_mix(hash, (unsigned char)*letter);
    snprintf(name, PORT_NAME_SIZE, "service-%016lx", hash);
    return MPI_SUCCESS;
}

static void *answer_lookups(void *argument) {
    const struct listener *service = argument;
    for (;;) {
        int client = socket_accept(service->socket);
        if (client >= 0) {
            send(client, service->answer, ANSWER_SIZE, MSG_NOSIGNAL);
            close(client);
        } else if (errno == EINVAL) { /* the socket was shut down */
            return NULL;
        } else {
            usleep(1000); /* short of files or memory */
        }
    }
}

int PMPI_Publish_name(const char *service_name, MPI_Info info, const char *port_name) {
    struct listener draft = {0};
    TRY(name_socket(service_name, info, port_name, draft.name));
    size_t length = strlen(port_name);
    REQUIRE(NULL, length > 0 && length < ANSWER_SIZE, MPI_ERR_PORT,
            "a port's name has 1 to %d characters, not %zu", ANSWER_SIZE - 1, length);
    memcpy(draft.answer, port_name, length + 1);
    draft.socket = socket_listen(draft.name);
    REQUIRE(NULL, draft.socket >= 0, MPI_ERR_SERVICE, "cannot publish \"%s\": %s", service_name,
            errno == EADDRINUSE ? "it is published already" : strerror(errno));
    fcntl(draft.socket, F_SETFL, 0); /* the thread blocks */
    struct listener *service = hw_duplicate(&draft, sizeof draft);
    service->answerer = hw_thread_start("hawser-name", answer_lookups, service);
    add(&services, service);
    return MPI_SUCCESS;
}

int PMPI_Unpublish_name(const char *service_name, MPI_Info info, const char *port_name) {
    char name[PORT_NAME_SIZE];
    TRY(name_socket(service_name, info, port_name, name));
    REQUIRE(NULL, withdraw(&services, name, port_name), MPI_ERR_SERVICE,
            "this process has not published \"%s\" for the port \"%s\"", service_name, port_name);
    return MPI_SUCCESS;
}

int PMPI_Lookup_name(const char *service_name, MPI_Info info, char *port_name) {
    char name[PORT_NAME_SIZE], answer[ANSWER_SIZE];
    TRY(name_socket(service_name, info, port_name, name));
    int socket = socket_connect(name);
    bool found = socket >= 0 && socket_swap(socket, NULL, 0, answer, sizeof answer);
    if (socket >= 0)
        close(socket);
    REQUIRE(NULL, found, MPI_ERR_NAME, "no process of this user on this host publishes \"%s\"",
            service_name);
    snprintf(port_name, ANSWER_SIZE, "%.*s", ANSWER_SIZE - 1, answer);
    return MPI_SUCCESS;
}
