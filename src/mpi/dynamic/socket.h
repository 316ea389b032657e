/* Abstract Unix sockets, which reach one user's processes on one host and leave nothing behind.
 * Failures set errno. Every wait keeps the core moving, so none may happen with a lane held. */
#pragma once

#include "base/compiler.h"

#pragma GCC visibility push(hidden)

/* These return a descriptor, or -1. */
int socket_listen(const char *name);
int socket_connect(const char *name);
/* Does not wait, unless the listener blocks. Other users' processes are turned away. */
int socket_accept(int listener);

/* Sends and receives at once, so that two processes can both call it with any sizes. */
HW_MUST_USE bool socket_swap(int socket, const void *out, size_t out_size, void *in,
                             size_t in_size);

#pragma GCC visibility pop
