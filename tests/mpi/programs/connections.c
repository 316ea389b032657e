/* Takes the steps that its arguments name, and then uses and ends every connection that it made.
 *
 *   open, accept, connect    through a port whose name is in the file "port"
 *   spawn HOST               two children
 *   listen, dial ADDRESS     join through a TCP socket, whose port is in that file too
 *   hang                     writes its process id to "hanging.*", and waits for ever
 *   part                     disconnects           abort      does so
 *   copy                     goes on with a duplicate, and disconnects the original
 *   await FILE               until it exists
 */
#include "mpi/connected.h"

#include <arpa/inet.h>
#include <stdio.h>

static struct {
    MPI_Comm inter;
    int is_child;
} links[4];
static int link_count, rank;
static char port[MPI_MAX_PORT_NAME];

static MPI_Comm *new_link(int is_child) {
    links[link_count].is_child = is_child;
    return &links[link_count++].inter;
}

static void leave_note(const char *name, const char *text) {
    char draft[32];
    snprintf(draft, sizeof draft, "draft.%d", getpid());
    FILE *file = fopen(draft, "w");
    CHECK(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0 && rename(draft, name) == 0);
}

static void await_file(const char *name) {
    while (access(name, F_OK))
        usleep(2000);
}

/* With its line end, as a careless program would. */
static void read_port(void) {
    await_file("port");
    FILE *file = fopen("port", "r");
    CHECK(file && fgets(port, sizeof port, file) && fclose(file) == 0);
}

static void spawn(char *program, const char *host, bool hangs) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", host);
    MPI_Comm_spawn(program, (char *[]){hangs ? "hang" : NULL, NULL}, 2, info, 0, MPI_COMM_WORLD,
                   new_link(0), MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
}

static void join(const char *host) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    int own = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(own >= 0);
    if (host) {
        read_port();
        address.sin_port = (in_port_t)strtol(port, NULL, 10);
        inet_pton(AF_INET, host, &address.sin_addr);
        CHECK(connect(own, (struct sockaddr *)&address, size) == 0);
    } else {
        CHECK(listen(own, 1) == 0 && getsockname(own, (struct sockaddr *)&address, &size) == 0);
        snprintf(port, sizeof port, "%d", address.sin_port);
        leave_note("port", port);
    }
    MPI_Comm_join(host ? own : accept(own, NULL, NULL), new_link(host != NULL));
}

static void hang(void) {
    char name[32];
    snprintf(name, sizeof name, "hanging.%d", getpid());
    leave_note(name, links[0].is_child ? "child" : "parent");
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, links[0].inter, MPI_STATUS_IGNORE);
}

static void part(void) {
    for (int link = 0; link < link_count; link++) {
        work_together(links[link].inter, links[link].is_child);
        MPI_Comm_disconnect(&links[link].inter);
    }
    link_count = 0;
}

static void go_on_with_copy(void) {
    MPI_Comm original = links[0].inter;
    MPI_Comm_dup(original, &links[0].inter);
    MPI_Comm_disconnect(&original);
}

static void take_step(char *program, char **step) {
    if (same_text(*step, "open") && rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        leave_note("port", port);
    } else if (same_text(*step, "accept")) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, new_link(0));
    } else if (same_text(*step, "connect")) {
        read_port();
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, new_link(1));
    } else if (same_text(*step, "spawn")) {
        spawn(program, step[1], same_text(step[2], "hang"));
    } else if (same_text(*step, "listen") || same_text(*step, "dial")) {
        join(same_text(*step, "dial") ? step[1] : NULL);
    } else if (same_text(*step, "hang")) {
        hang();
    } else if (same_text(*step, "part")) {
        part();
    } else if (same_text(*step, "copy")) {
        go_on_with_copy();
    } else if (same_text(*step, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, 3);
    } else if (same_text(*step, "await")) {
        await_file(step[1]);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        *new_link(1) = parent;
        char host[MPI_MAX_PROCESSOR_NAME];
        MPI_Get_processor_name(host, &(int){0});
        leave_note("childs-host", host);
    }
    for (char **step = argv + 1; *step; step++)
        take_step(argv[0], step);
    part();
    return MPI_Finalize();
}
