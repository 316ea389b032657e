/* floods SCENE COUNT MILLISECONDS: COUNT operations in all are aimed at a rank that is busy with
 * something else for that long. Everything must arrive. Each rank then prints its peak memory, how
 * much of that the scene added, and the time. */
#include "support/check.h"

#include <gasnetex.h>
#include <mpi.h>
#include <shmem.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 128, FLOOD = 1, OTHER, SLOW_STEPS = 10 };

static int rank, ranks, count, milliseconds, slow_rank;
static long kib_before; /* the peak before the flood */

static long peak_kib(void) {
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kib = strtol(line + strlen("VmHWM:"), NULL, 10);
    fclose(status);
    return kib;
}

static int share(void) {
    return count / (ranks - 1);
}

static void probe_for(double seconds) {
    int found = 0;
    for (double start = MPI_Wtime(); MPI_Wtime() - start < seconds;)
        MPI_Iprobe(MPI_ANY_SOURCE, OTHER, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
}

static void test_for(double seconds) {
    MPI_Request request;
    int found = 0;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, OTHER, MPI_COMM_WORLD, &request);
    for (double start = MPI_Wtime(); MPI_Wtime() - start < seconds;)
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_flood(void) {
    long data[WORDS] = {0};
    for (; data[0] < share(); data[0]++)
        MPI_Send(data, WORDS, MPI_LONG, 0, FLOOD, MPI_COMM_WORLD);
}

static void take_flood(bool is_numbered) {
    long data[WORDS], *next = calloc((size_t)ranks, sizeof *next);
    for (int i = 0; i < share() * (ranks - 1); i++) {
        MPI_Status status;
        MPI_Recv(data, WORDS, MPI_LONG, MPI_ANY_SOURCE, FLOOD, MPI_COMM_WORLD, &status);
        CHECK_EQUAL(data[0], is_numbered ? next[status.MPI_SOURCE]++ : status.MPI_SOURCE);
    }
    free(next);
}

static void flood_while(void (*busy)(double)) {
    if (rank > 0) {
        send_flood();
        return;
    }
    busy(milliseconds / 1e3);
    take_flood(true);
}

static void tests(void) {
    flood_while(test_for);
}

static void probes(void) {
    flood_while(probe_for);
}

static void third_is_awaited(void) {
    int last = --ranks;
    if (rank == last) {
        usleep((unsigned)milliseconds * 1000);
        MPI_Send(NULL, 0, MPI_INT, 0, OTHER, MPI_COMM_WORLD);
    } else if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, last, OTHER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        take_flood(true);
    } else {
        send_flood();
    }
}

static void barrier_first(void) {
    if (rank > 0)
        send_flood();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        take_flood(true);
}

/* The sender keeps every request, or frees each at once. */
static void flood_without_blocking(bool frees) {
    static long data[WORDS];
    if (rank == 0) {
        test_for(milliseconds / 1e3);
        take_flood(false);
        return;
    }
    data[0] = rank;
    MPI_Request *requests = malloc((size_t)(frees ? 1 : share()) * sizeof *requests);
    for (int i = 0; i < share(); i++) {
        MPI_Isend(data, WORDS, MPI_LONG, 0, FLOOD, MPI_COMM_WORLD, &requests[frees ? 0 : i]);
        if (frees)
            MPI_Request_free(requests);
    }
    for (int i = 0; i < share() && !frees; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(requests);
}

static void kept_requests(void) {
    flood_without_blocking(false);
}

static void freed_requests(void) {
    flood_without_blocking(true);
}

/* The slow rank keeps polling, so it takes in whatever the others care to send. */
static void dawdle(int step) {
    if (rank == slow_rank && step % (count / SLOW_STEPS) == 0)
        probe_for(milliseconds / 1e3 / SLOW_STEPS);
}

static void broadcasts(void) {
    for (int i = 0; i < count; i++) {
        int value = rank == 1 ? i : -1;
        dawdle(i);
        MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD);
        CHECK_EQUAL(value, i);
    }
}

static void reductions(void) {
    for (int i = 0; i < count; i++) {
        long value = i, sum = 0;
        dawdle(i);
        MPI_Reduce(&value, &sum, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
        CHECK(rank > 0 || sum == value * ranks);
    }
}

/* The root is blocked for long spells, while rank 1 runs ahead. */
static void reductions_with_straggler(void) {
    slow_rank = ranks - 1;
    reductions();
}

static void gathers(void) {
    int *all = calloc((size_t)ranks, sizeof *all);
    for (int i = 0; i < count; i++) {
        dawdle(i);
        MPI_Gather(&i, 1, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD);
        CHECK(rank > 0 || all[ranks - 1] == i);
    }
    free(all);
}

static MPI_T_pvar_handle watch_counter(MPI_T_pvar_session session, const char *name) {
    int index, values;
    MPI_T_pvar_handle handle;
    CHECK_EQUAL(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &values), MPI_SUCCESS);
    MPI_T_pvar_start(session, handle);
    return handle;
}

/* Tags go up at the receiver and down at the sender, whichever of them comes first. */
static void reverse(int source, bool is_posted_first) {
    int *values = calloc((size_t)count, sizeof *values);
    MPI_Request *requests = malloc((size_t)count * sizeof *requests);
    for (int turn = 0; turn < 2; turn++) {
        for (int tag = 0; tag < count && rank == 0 && turn != is_posted_first; tag++)
            MPI_Irecv(&values[tag], 1, MPI_INT, source, tag, MPI_COMM_WORLD, &requests[tag]);
        for (int tag = count - 1; tag >= 0 && rank == 1 && turn == is_posted_first; tag--)
            MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int tag = 0; tag < count && rank == 0; tag++) {
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[tag], tag);
    }
    free(requests);
    free(values);
}

static void reversed(void) {
    enum { MOST_PER_MATCH = 16 };
    int provided;
    MPI_T_pvar_session session;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle counters[] = {watch_counter(session, "posted_recvq_match_attempts"),
                                    watch_counter(session, "unexpected_recvq_match_attempts")};
    for (int kind = 0; kind < 4; kind++) {
        double start = MPI_Wtime();
        reverse(kind / 2 ? MPI_ANY_SOURCE : 1, kind % 2);
        if (rank == 0)
            printf("%s source, %s first: %.4f s\n", kind / 2 ? "any" : "one",
                   kind % 2 ? "receives" : "messages", MPI_Wtime() - start);
    }
    for (int i = 0; i < 2 && rank == 0; i++) {
        unsigned long long attempts = 0;
        MPI_T_pvar_read(session, counters[i], &attempts);
        CHECK(attempts >= 2ULL * count && attempts < 2ULL * count * MOST_PER_MATCH);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static void nap_at(int sleeper) {
    if (rank == sleeper)
        usleep((unsigned)milliseconds * 1000);
}

static void window_updates(void) {
    static long data[WORDS], target[WORDS + 1], one = 1;
    MPI_Win window;
    MPI_Win_create(target, sizeof target, sizeof *target, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    nap_at(0);
    for (int i = 0; i < share() && rank > 0; i++) {
        MPI_Put(data, WORDS, MPI_LONG, 0, 1, WORDS, MPI_LONG, window);
        MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window);
    }
    MPI_Win_fence(0, window);
    CHECK(rank > 0 || target[0] == (long)share() * (ranks - 1));
    MPI_Win_free(&window);
}

static void symmetric_updates(void) {
    static long data[WORDS], target[WORDS], total;
    shmem_init();
    kib_before = peak_kib(); /* qemu-user takes memory for each page that the heap only reserves */
    nap_at(0);
    for (int i = 0; i < share() && rank > 0; i++) {
        shmem_put_nbi(target, data, WORDS, 0);
        shmem_atomic_inc(&total, 0);
    }
    shmem_barrier_all();
    CHECK(rank > 0 || total == (long)share() * (ranks - 1));
    shmem_finalize();
}

enum { ASK = GEX_AM_INDEX_BASE, ANSWER, REPLY_SIZE = 256 * 1024 };

static gex_TM_t team;
static void *segment, *askers_segment;
static int answers;
static size_t reply_size;

static void on_ask(gex_Token_t token) {
    gex_AM_ReplyLong0(token, ANSWER, segment, reply_size, askers_segment, GEX_EVENT_NOW, 0);
}

static void on_ask_for_medium(gex_Token_t token) {
    gex_AM_ReplyMedium0(token, ANSWER, segment, reply_size, GEX_EVENT_NOW, 0);
}

static void on_answer(gex_Token_t token, void *data, size_t size) {
    (void)token, (void)data;
    CHECK_EQUAL(size, reply_size);
    answers++;
}

static void start_gasnet(void (*ask)(gex_Token_t)) {
    gex_AM_Entry_t handlers[] = {
        {ASK, ask, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 0, NULL, "ask"},
        {ANSWER, on_answer, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_MEDLONG, 0, NULL, "answer"},
    };
    gex_Client_t client;
    gex_EP_t endpoint;
    gex_Segment_t attached;
    CHECK_EQUAL(gex_Client_Init(&client, &endpoint, &team, "FLOODS", NULL, NULL, 0), GASNET_OK);
    CHECK_EQUAL(gex_EP_RegisterHandlers(endpoint, handlers, 2), GASNET_OK);
    CHECK_EQUAL(gex_Segment_Attach(&attached, team, REPLY_SIZE), GASNET_OK);
    segment = gex_Segment_QueryAddr(attached);
    gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, 1, &askers_segment, NULL, NULL, 0));
    gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

/* Rank 1 asks for long answers in few bytes, and is away while they are first due. */
static void ask_and_leave(void (*ask)(gex_Token_t), size_t size) {
    reply_size = size;
    start_gasnet(ask);
    nap_at(0);
    for (int i = 0; i < count && rank == 1; i++)
        gex_AM_RequestShort0(team, 0, ASK, 0);
    nap_at(1);
    nap_at(1);
    GASNET_BLOCKUNTIL(rank != 1 || answers == count);
    gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

static void medium_replies(void) {
    ask_and_leave(on_ask_for_medium, gex_AM_LUBReplyMedium());
}

static void long_replies(void) {
    ask_and_leave(on_ask, REPLY_SIZE);
}

/* Rank 0 is in MPI, where handlers are held back for a while. */
static void held_requests(void) {
    start_gasnet(on_ask_for_medium);
    for (int i = 0; i < share() && rank > 0; i++)
        gex_AM_RequestShort0(team, 0, ASK, 0);
    GASNET_BLOCKUNTIL(rank == 0 || answers == share());
}

#define SCENE(function) \
    { #function, function }

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {SCENE(tests),
              SCENE(probes),
              SCENE(barrier_first),
              SCENE(kept_requests),
              SCENE(freed_requests),
              SCENE(broadcasts),
              SCENE(reductions),
              SCENE(reductions_with_straggler),
              SCENE(third_is_awaited),
              SCENE(gathers),
              SCENE(reversed),
              SCENE(window_updates),
              SCENE(symmetric_updates),
              SCENE(medium_replies),
              SCENE(long_replies),
              SCENE(held_requests)};

int main(int argc, char **argv) {
    CHECK(argc == 4);
    count = (int)strtol(argv[2], NULL, 10);
    milliseconds = (int)strtol(argv[3], NULL, 10);
    size_t scene = 0;
    while (strcmp(scenes[scene].name, argv[1]) != 0)
        CHECK(++scene < sizeof scenes / sizeof *scenes);

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    kib_before = peak_kib();
    double start = MPI_Wtime();
    scenes[scene].play();
    MPI_Barrier(MPI_COMM_WORLD);
    long peak = peak_kib();
    printf("rank %d: peak %ld MiB, added %ld MiB, %.2f s\n", rank, peak / 1024,
           (peak - kib_before) / 1024, MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
