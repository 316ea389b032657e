/* MPI_T, against traffic whose figures are known. Ranks: 1 3 */
#include "mpi/job.h"

#include <math.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define OK(call) CHECK_EQUAL(call, MPI_SUCCESS)
enum { LARGE = 1 << 20 };

static MPI_T_pvar_session session;
static int rank, size;
static char out[LARGE], in[LARGE];

static MPI_T_pvar_handle bound(const char *name, int class, MPI_Comm *comm) {
    MPI_T_pvar_handle handle;
    int index, count;
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, comm, &handle, &count));
    CHECK_EQUAL(count, comm ? size : 1);
    return handle;
}

#define HANDLE(name, class) bound(name, MPI_T_PVAR_CLASS_##class, NULL)

static unsigned long long total(MPI_T_pvar_handle handle) {
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static unsigned length(MPI_T_pvar_handle handle) {
    unsigned value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static double seconds(MPI_T_pvar_handle handle) {
    double value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static MPI_T_cvar_handle control(const char *name) {
    MPI_T_cvar_handle handle;
    int index, count;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static void settings_change_before_the_start(void) {
    char text[256];
    int value = 2;
    CHECK_EQUAL(MPI_T_cvar_write(control("HAWSER_KERNEL_COPY"), &value), MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(control("HAWSER_KERNEL_COPY"), &(int){0}));
    OK(MPI_T_cvar_read(control("HAWSER_KERNEL_COPY"), &value));
    CHECK_EQUAL(value, 0);
    OK(MPI_T_cvar_write(control("HAWSER_INTERFACE"), "lo"));
    OK(MPI_T_cvar_read(control("HAWSER_INTERFACE"), text));
    CHECK(same_text(text, "lo"));
    CHECK_EQUAL(MPI_T_cvar_get_index("HAWSER_NOTHING", &value), MPI_T_ERR_INVALID_NAME);
}

static void categories_cover_everything(void) {
    int categories, wanted[3], found[4] = {0};
    MPI_T_category_get_num(&categories);
    MPI_T_cvar_get_num(&wanted[0]);
    MPI_T_pvar_get_num(&wanted[1]);
    MPI_T_event_get_num(&wanted[2]);
    for (int i = 0; i < categories; i++) {
        char name[64];
        int counts[4], room = sizeof name, index;
        OK(MPI_T_category_get_info(i, name, &room, NULL, NULL, &counts[0], &counts[1], &counts[3]));
        OK(MPI_T_category_get_num_events(i, &counts[2]));
        OK(MPI_T_category_get_index(name, &index));
        CHECK_EQUAL(index, i);
        for (int k = 0; k < 4; k++)
            found[k] += counts[k];
    }
    CHECK(memcmp(found, wanted, sizeof wanted) == 0);
    CHECK_EQUAL(found[3], categories - 1);

    char cut[5] = "....";
    int room = 4;
    OK(MPI_T_category_get_info(0, cut, &room, NULL, NULL, NULL, NULL, NULL));
    CHECK(same_text(cut, "haw") && room == sizeof "hawser");
    CHECK_EQUAL(MPI_T_category_get_cvars(categories, 0, NULL), MPI_T_ERR_INVALID_INDEX);
}

static void queues_rise_and_fall(void) {
    MPI_T_pvar_handle posted = HANDLE("posted_recvq_length", LEVEL);
    MPI_T_pvar_handle early = HANDLE("unexpected_recvq_length", LEVEL);
    MPI_T_pvar_handle attempts = HANDLE("unexpected_recvq_match_attempts", COUNTER);
    MPI_T_pvar_handle bytes = HANDLE("unexpected_bytes", LEVEL);
    MPI_T_pvar_handle peak = HANDLE("unexpected_bytes_peak", HIGHWATERMARK);
    MPI_T_pvar_handle longest = HANDLE("unexpected_recvq_length_peak", HIGHWATERMARK);
    CHECK_EQUAL(MPI_T_pvar_start(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQUAL(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));

    MPI_Request request;
    for (int tag = 0; tag < 3; tag++)
        MPI_Send(out, 1000, MPI_BYTE, 0, tag, SELF);
    MPI_Irecv(in, 1000, MPI_BYTE, 0, 3, SELF, &request);
    CHECK(length(posted) == 1 && length(early) == 3 && total(attempts) == 3);
    unsigned long long held = total(bytes), old;
    CHECK(held >= 3000);
    MPI_Send(out, 1, MPI_BYTE, 0, 3, SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(MPI_T_pvar_write(session, attempts, &(unsigned long long){100}));
    for (int tag = 0; tag < 3; tag++)
        MPI_Recv(in, 1000, MPI_BYTE, 0, tag, SELF, MPI_STATUS_IGNORE);
    CHECK(length(posted) == 0 && length(early) == 0 && total(attempts) == 103);
    CHECK(total(peak) >= held && total(bytes) < 1000);
    OK(MPI_T_pvar_readreset(session, longest, &old));
    CHECK(old == 3 && total(longest) == 0);

    OK(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES));
    MPI_Send(out, 1, MPI_BYTE, 0, 0, SELF);
    MPI_Recv(in, 1, MPI_BYTE, 0, 0, SELF, MPI_STATUS_IGNORE);
    CHECK_EQUAL(total(longest), 0);
}

static void written_values_come_back_or_are_refused(void) {
    MPI_T_pvar_handle time = HANDLE("scan_time", TIMER), calls = HANDLE("scan_calls", COUNTER);
    OK(MPI_T_pvar_write(session, time, &(double){1.001}));
    const double impossible[] = {-1, 1e10, NAN};
    for (int i = 0; i < 3; i++)
        CHECK_EQUAL(MPI_T_pvar_write(session, time, &impossible[i]), MPI_T_ERR_INVALID);
    CHECK(seconds(time) == 1.001);
    CHECK_EQUAL(MPI_T_pvar_write(session, calls, &(unsigned long long){-1}), MPI_T_ERR_INVALID);
    OK(MPI_T_pvar_handle_free(session, &time));
    OK(MPI_T_pvar_handle_free(session, &calls));
}

static void each_peer_has_its_figures(void) {
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_T_pvar_handle messages = bound("peer_messages_sent", MPI_T_PVAR_CLASS_COUNTER, &reversed);
    MPI_T_pvar_handle bytes = bound("peer_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE, &reversed);
    MPI_T_pvar_handle path = bound("peer_path", MPI_T_PVAR_CLASS_STATE, &reversed);
    MPI_Comm_free(&reversed);
    for (int peer = 0; peer < size; peer++)
        for (int i = 0; i <= peer; i++)
            MPI_Send(out, 10, MPI_BYTE, peer, 0, WORLD);
    for (int i = 0; i < size * (rank + 1); i++)
        MPI_Recv(in, 10, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(in, LARGE, MPI_BYTE, 0, WORLD);

    unsigned long long counts[MOST_RANKS], sizes[MOST_RANKS];
    int paths[MOST_RANKS], index, room = 16;
    char name[16];
    MPI_T_enum names;
    OK(MPI_T_pvar_read(session, messages, counts));
    OK(MPI_T_pvar_read(session, bytes, sizes));
    OK(MPI_T_pvar_read(session, path, paths));
    MPI_T_pvar_get_index("peer_path", MPI_T_PVAR_CLASS_STATE, &index);
    MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, NULL, &names, NULL, NULL, NULL, NULL, NULL,
                        NULL);
    for (int i = 0; i < size; i++, room = sizeof name) {
        CHECK_EQUAL(counts[i], size - i);
        CHECK_EQUAL(sizes[i], 10 * (size - i));
        OK(MPI_T_enum_get_item(names, paths[i], NULL, name, &room));
        if (i == size - 1 - rank)
            CHECK(same_text(name, "self"));
        else
            CHECK(same_text(name, "shared_memory") || same_text(name, "network"));
    }
}

static void exchange(int bytes) {
    MPI_Sendrecv(out, bytes, MPI_BYTE, 0, 1, in, LARGE, MPI_BYTE, 0, 1, SELF, MPI_STATUS_IGNORE);
}

static void the_eager_limit_chooses_the_protocol(void) {
    MPI_T_pvar_handle eager = HANDLE("eager_sends", COUNTER);
    MPI_T_pvar_handle rendezvous = HANDLE("rendezvous_sends", COUNTER);
    exchange(8);
    exchange(2000);
    exchange(LARGE);
    CHECK(total(eager) == 2 && total(rendezvous) == 1);
    OK(MPI_T_cvar_write(control("HAWSER_EAGER_LIMIT"), &(unsigned long){19999}));
    unsigned long limit;
    OK(MPI_T_cvar_read(control("HAWSER_EAGER_LIMIT"), &limit));
    CHECK_EQUAL(limit, 19999);
    exchange(20000);
    CHECK(total(eager) == 2 && total(rendezvous) == 2);
    CHECK_EQUAL(MPI_T_cvar_write(control("HAWSER_RINGS"), &(int){1}), MPI_T_ERR_CVAR_SET_NEVER);
}

static void collectives_are_counted_while_started(void) {
    MPI_T_pvar_handle calls = HANDLE("allreduce_calls", COUNTER);
    MPI_T_pvar_handle barriers = HANDLE("barrier_calls", COUNTER);
    MPI_T_pvar_handle time = HANDLE("allreduce_time", TIMER), waited = HANDLE("wait_time", TIMER);
    MPI_Comm comm;
    int sum = 0;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    double start = MPI_Wtime();
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Barrier(comm);
    for (int i = 0; i < 5; i++) {
        if (rank == i % size)
            usleep(5000);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    }
    OK(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES));
    double elapsed = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(total(calls) == 5 && total(barriers) == 1);
    CHECK(seconds(time) > 0 && seconds(time) <= elapsed);
    CHECK((size == 1 || seconds(waited) > 0) && seconds(waited) <= elapsed);
    MPI_Comm_free(&comm);
}

static struct heard { MPI_Count events, dropped, frees, time; } heard;

static void on_event(MPI_T_event_instance instance, MPI_T_event_registration registration,
                     MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)safety;
    MPI_Count values[3], tag, time;
    CHECK(data == &heard);
    OK(MPI_T_event_copy(instance, values));
    OK(MPI_T_event_read(instance, 1, &tag));
    OK(MPI_T_event_get_timestamp(instance, &time));
    CHECK(values[0] == 0 && values[1] == tag && values[2] == 4 && time >= heard.time);
    CHECK_EQUAL(tag, heard.events++);
    heard.time = time;
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)source, (void)safety, (void)data;
    heard.dropped += count;
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)safety;
    ((struct heard *)data)->frees++;
}

static void events_tell_of_early_messages(void) {
    enum { MESSAGES = 50 };
    MPI_T_event_registration registration;
    int index;
    OK(MPI_T_event_get_index("unexpected_message", &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL,
                                     &heard, on_event));
    OK(MPI_T_event_set_dropped_handler(registration, on_dropped));
    MPI_T_source_get_timestamp(0, &heard.time);
    for (int tag = 0; tag < MESSAGES; tag++) {
        MPI_Send(out, 4, MPI_BYTE, 0, tag, SELF);
        MPI_Recv(in, 4, MPI_BYTE, 0, tag, SELF, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, tag, SELF, &(int){0}, MPI_STATUS_IGNORE); /* callbacks run in polls */
    }
    CHECK(heard.events > 0);
    OK(MPI_T_event_handle_free(registration, &heard, on_free));
    exchange(4);
    CHECK(heard.events == MESSAGES && heard.dropped == 0 && heard.frees == 1);
    CHECK_EQUAL(MPI_T_event_handle_free(registration, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

int main(void) {
    int value;
    CHECK_EQUAL(MPI_T_cvar_get_num(&value), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &value));
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle sent = HANDLE("messages_sent", COUNTER);
    MPI_T_pvar_handle copied = HANDLE("kernel_copy_bytes", AGGREGATE);
    settings_change_before_the_start();
    categories_cover_everything();

    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    size = size_of(WORLD);
    queues_rise_and_fall();
    MPI_Barrier(WORLD);
    written_values_come_back_or_are_refused();
    each_peer_has_its_figures();
    the_eager_limit_chooses_the_protocol();
    collectives_are_counted_while_started();
    events_tell_of_early_messages();
    MPI_Finalize();

    CHECK_EQUAL(total(sent), 5 + size * (size + 1) / 2 + 4 + 51);
    CHECK_EQUAL(total(copied), 0);
    MPI_T_pvar_handle stale = sent;
    OK(MPI_T_pvar_handle_free(session, &sent));
    CHECK_EQUAL(MPI_T_pvar_reset(session, stale), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_finalize());
    CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &value));
    CHECK_EQUAL(MPI_T_pvar_reset(session, copied), MPI_T_ERR_INVALID_SESSION);
    return MPI_T_finalize();
}
