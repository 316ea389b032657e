/* Published names. Each is a local socket, which ends with its process. */
#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SOCKET_NAME_SIZE = 32,
    /* The smaller MPI_MAX_PORT_NAME of the two ABIs, whose programs may look each other up. */
    ANSWER_SIZE = 256,
};

struct service {
    struct hw_list node;
    char name[SOCKET_NAME_SIZE], answer[ANSWER_SIZE];
    int socket;
    pthread_t answerer; /* since the program may be outside MPI */
};

static struct hw_list services = HW_LIST_EMPTY(services);
static struct hw_lock lock;

static void end(struct service *service) {
    shutdown(service->socket, SHUT_RDWR);
    pthread_join(service->answerer, NULL);
    close(service->socket);
    free(service);
}

/* Returns whether there was one with this name and answer. */
static bool withdraw(const char *name, const char *answer) {
    struct service *found = NULL;
    hw_guard(&lock);
    HW_LIST_EACH (node, &services) {
        struct service *service = HW_CONTAINER_OF(node, struct service, node);
        if (strcmp(service->name, name) == 0 && strcmp(service->answer, answer) == 0) {
            hw_list_remove(node);
            found = service;
        }
    }
    hw_unguard(&lock);
    if (!found)
        return false;
    end(found);
    return true;
}

static void end_all(void) {
    HW_LIST_EACH (node, &services) {
        hw_list_remove(node);
        end(HW_CONTAINER_OF(node, struct service, node));
    }
}

MODULE(.stop = end_all)

/* Checks what the three calls share. A socket's name is short, so it holds a hash. */
static int name_socket(const char *service_name, MPI_Info info, const char *port_name,
                       char name[SOCKET_NAME_SIZE]) {
    REQUIRE_RUNNING();
    (void)NEED_INFO(NULL, info);
    REQUIRE_POINTER(NULL, service_name);
    REQUIRE_POINTER(NULL, port_name);
    snprintf(name, SOCKET_NAME_SIZE, "service-%016lx", hw_text_mix(0, service_name));
    return MPI_SUCCESS;
}

static void *answer_lookups(void *argument) {
    const struct service *service = argument;
    for (;;) {
        int client = socket_accept_local(service->socket);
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
    struct service draft = {0};
    TRY(name_socket(service_name, info, port_name, draft.name));
    size_t length = strlen(port_name);
    REQUIRE(NULL, length > 0 && length < ANSWER_SIZE, MPI_ERR_PORT,
            "a port's name has 1 to %d characters, not %zu", ANSWER_SIZE - 1, length);
    memcpy(draft.answer, port_name, length + 1);
    draft.socket = socket_listen_local(draft.name);
    REQUIRE(NULL, draft.socket >= 0, MPI_ERR_SERVICE, "cannot publish \"%s\": %s", service_name,
            errno == EADDRINUSE ? "it is published already" : strerror(errno));
    fcntl(draft.socket, F_SETFL, 0); /* the thread blocks */
    struct service *service = hw_duplicate(&draft, sizeof draft);
    service->answerer = hw_thread_start("hawser-name", answer_lookups, service);
    hw_guard(&lock);
    hw_list_append(&services, &service->node);
    hw_unguard(&lock);
    return MPI_SUCCESS;
}

int PMPI_Unpublish_name(const char *service_name, MPI_Info info, const char *port_name) {
    char name[SOCKET_NAME_SIZE];
    TRY(name_socket(service_name, info, port_name, name));
    REQUIRE(NULL, withdraw(name, port_name), MPI_ERR_SERVICE,
            "this process has not published \"%s\" for the port \"%s\"", service_name, port_name);
    return MPI_SUCCESS;
}

int PMPI_Lookup_name(const char *service_name, MPI_Info info, char *port_name) {
    char name[SOCKET_NAME_SIZE], answer[ANSWER_SIZE];
    TRY(name_socket(service_name, info, port_name, name));
    int socket = socket_connect_local(name, NO_DEADLINE);
    bool found = socket >= 0 && socket_swap(socket, NULL, 0, answer, sizeof answer, NO_DEADLINE);
    if (socket >= 0)
        close(socket);
    REQUIRE(NULL, found, MPI_ERR_NAME, "no process of this user on this host publishes \"%s\"",
            service_name);
    snprintf(port_name, ANSWER_SIZE, "%.*s", ANSWER_SIZE - 1, answer);
    return MPI_SUCCESS;
}
