/* What mpiexec and the loader audit library agree on.
 *
 * With any audit library, the loader lays out thread-local storage before it has seen the
 * program's libraries, so theirs must fit into a reserve. The reserve comes out of every thread's
 * stack, which is why it is large only for the sanitizers that need that. */
#pragma once

#define AUDIT_LIBRARY "libhawser-audit.so"

#define AUDIT_TLS_TUNABLE "glibc.rtld.optional_static_tls="
/* Of one length, so that the one can overwrite the other. */
#define AUDIT_TLS_USUAL "0x002000"
#define AUDIT_TLS_LARGE "0x180000"
