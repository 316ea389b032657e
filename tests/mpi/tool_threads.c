/* A tool's thread samples while the program communicates, and events arrive or are counted as
 * dropped. Ranks: 2 */
#include "mpi/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { EXCHANGES = 500, FLOOD = 70000 };

static MPI_T_pvar_session session;
static atomic_bool is_over;
static MPI_Count heard, dropped;

static void *sample(void *handle) {
    unsigned long long last = 0, now;
    for (bool is_last = false; !is_last; last = now) {
        is_last = is_over;
        CHECK_EQUAL(MPI_T_pvar_read(session, handle, &now), MPI_SUCCESS);
        CHECK(now >= last);
        sched_yield();
    }
    CHECK_EQUAL(last, EXCHANGES);
    return NULL;
}

/* No callback runs inside another, so the events of this one's collectives pile up. */
static void on_collective(MPI_T_event_instance instance, MPI_T_event_registration registration,
                          MPI_T_cb_safety safety, void *data) {
    (void)instance, (void)registration, (void)safety, (void)data;
    for (int i = 0; heard == 0 && i < FLOOD; i++)
        MPI_Barrier(MPI_COMM_SELF);
    heard++;
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)source, (void)safety, (void)data;
    dropped += count;
}

int main(void) {
    int provided, index, count;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQUAL(provided, MPI_THREAD_MULTIPLE);
    MPI_T_pvar_handle handle;
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("messages_sent", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);

    pthread_t sampler;
    pthread_create(&sampler, NULL, sample, handle);
    int peer = 1 - rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < EXCHANGES; i++)
        MPI_Sendrecv_replace(&count, 1, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    is_over = true;
    pthread_join(sampler, NULL);

    MPI_T_event_registration registration;
    MPI_T_event_get_index("collective", &index);
    MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, NULL,
                                  on_collective);
    MPI_T_event_set_dropped_handler(registration, on_dropped);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &count, MPI_STATUS_IGNORE);
    MPI_T_event_handle_free(registration, NULL, NULL);
    CHECK(dropped > 0);
    CHECK_EQUAL(heard + dropped, 1 + FLOOD);
    MPI_T_finalize();
    return MPI_Finalize();
}
