/* Random traffic in every mode, against a list of the messages not yet received. Ranks: 1 2 5 */
#include "support/check.h"
#include "support/random.h"

#include <mpi.h>
#include <string.h>

enum { ROUNDS = 40, MOST_MESSAGES = 80, TAGS = 4, GUARD = 0xa5, GUARD_BYTES = 64 };
/* The gapped type has this many bytes of data at the start of each stride. */
enum { BLOCK = 3, STRIDE = 5 };

static struct message {
    int source, dest, tag, blocks;
    uint64_t seed;
    bool is_received;
} messages[MOST_MESSAGES];

struct receive {
    int source, tag;
    bool is_gapped;
    unsigned char *bytes;
    MPI_Status status;
};

static int rank, message_count, most_blocks;
static uint64_t own_random;
static MPI_Comm comm;
static MPI_Datatype plain, gapped;

static size_t place_of(size_t at, bool is_gapped) {
    return is_gapped ? at / BLOCK * STRIDE + at % BLOCK : at;
}

static unsigned char *start_send(const struct message *m, MPI_Request *request) {
    bool is_gapped = random_below(&own_random, 3) == 0;
    unsigned char *bytes = malloc((size_t)m->blocks * STRIDE + 1);
    for (size_t at = 0; at < (size_t)m->blocks * BLOCK; at++)
        bytes[place_of(at, is_gapped)] = pattern_byte(m->seed, at);
    int (*const calls[])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                         MPI_Request *) = {MPI_Isend,     MPI_Isend,      MPI_Issend,    MPI_Ibsend,
                                           MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    size_t mode = random_below(&own_random, sizeof calls / sizeof *calls);
    calls[mode](bytes, m->blocks, is_gapped ? gapped : plain, m->dest, m->tag, comm, request);
    if (mode >= 4)
        MPI_Start(request);
    return bytes;
}

/* The model: a receive takes the oldest message that it accepts from whichever source it got. */
static struct message *take_oldest(int source, int tag) {
    for (struct message *m = messages; m < messages + message_count; m++)
        if (!m->is_received && m->dest == rank && m->source == source &&
            (tag == MPI_ANY_TAG || tag == m->tag)) {
            m->is_received = true;
            return m;
        }
    check_failed(__FILE__, __LINE__, "a message that nobody sent");
}

static const struct message *any_remaining(void) {
    size_t first = random_below(&own_random, (size_t)message_count);
    for (size_t i = 0; i < (size_t)message_count; i++) {
        const struct message *m = &messages[(first + i) % (size_t)message_count];
        if (!m->is_received && m->dest == rank)
            return m;
    }
    return NULL;
}

static struct receive plan_receive(const struct message *m, bool any_source, bool any_tag) {
    size_t size = (size_t)most_blocks * STRIDE + GUARD_BYTES;
    return (struct receive){.source = any_source ? MPI_ANY_SOURCE : m->source,
                            .tag = any_tag ? MPI_ANY_TAG : m->tag,
                            .is_gapped = random_below(&own_random, 3) == 0,
                            .bytes = memset(malloc(size), GUARD, size)};
}

static void verify(const struct receive *r) {
    CHECK(r->source == MPI_ANY_SOURCE || r->source == r->status.MPI_SOURCE);
    const struct message *m = take_oldest(r->status.MPI_SOURCE, r->tag);
    int blocks;
    MPI_Get_count(&r->status, plain, &blocks);
    CHECK_EQUAL(blocks, m->blocks);
    CHECK_EQUAL(r->status.MPI_TAG, m->tag);
    for (size_t at = 0; at < (size_t)blocks * BLOCK; at++) {
        CHECK_EQUAL(r->bytes[place_of(at, r->is_gapped)], pattern_byte(m->seed, at));
        r->bytes[place_of(at, r->is_gapped)] = GUARD;
    }
    for (size_t at = 0; at < (size_t)blocks * STRIDE + GUARD_BYTES; at++)
        CHECK_EQUAL(r->bytes[at], GUARD);
    free(r->bytes);
}

static void receive_now(struct receive *r) {
    MPI_Datatype type = r->is_gapped ? gapped : plain;
    MPI_Request request;
    MPI_Message claim;
    MPI_Status seen;
    int flag = 0;
    switch (random_below(&own_random, 5)) {
    case 0:
        MPI_Recv(r->bytes, most_blocks, type, r->source, r->tag, comm, &r->status);
        break;
    case 1:
        MPI_Probe(r->source, r->tag, comm, &seen);
        MPI_Get_count(&seen, type, &flag);
        MPI_Recv_c(r->bytes, flag, type, seen.MPI_SOURCE, seen.MPI_TAG, comm, &r->status);
        break;
    case 2:
        MPI_Mprobe(r->source, r->tag, comm, &claim, MPI_STATUS_IGNORE);
        MPI_Mrecv(r->bytes, most_blocks, type, &claim, &r->status);
        CHECK(claim == MPI_MESSAGE_NULL);
        break;
    case 3:
        while (!flag)
            MPI_Improbe(r->source, r->tag, comm, &flag, &claim, &seen);
        MPI_Imrecv(r->bytes, most_blocks, type, &claim, &request);
        MPI_Wait(&request, &r->status);
        break;
    default:
        MPI_Recv_init(r->bytes, most_blocks, type, r->source, r->tag, comm, &request);
        MPI_Start(&request);
        while (!flag)
            MPI_Test(&request, &flag, &r->status);
        MPI_Request_free(&request);
    }
}

static void receive_one_by_one(void) {
    for (const struct message *m; (m = any_remaining());) {
        size_t wildcards = random_below(&own_random, 4);
        struct receive r = plan_receive(m, wildcards & 1, wildcards & 2);
        receive_now(&r);
        verify(&r);
    }
}

/* Either all receives name a source, or none does; a mixture could leave one without a message. */
static int post_all(struct receive *receives, MPI_Request *requests) {
    int count = 0;
    size_t style = random_below(&own_random, 3);
    for (const struct message *m; (m = any_remaining()); count++) {
        struct receive *r = &receives[count];
        *r = plan_receive(m, style > 0, style == 0 ? random_below(&own_random, 2) : style == 2);
        take_oldest(m->source, r->tag);
        MPI_Irecv(r->bytes, most_blocks, r->is_gapped ? gapped : plain, r->source, r->tag, comm,
                  &requests[count]);
    }
    for (int i = 0; i < message_count; i++)
        messages[i].is_received = false;
    return count;
}

static void complete_all(int count, struct receive *receives, MPI_Request *requests) {
    MPI_Status statuses[MOST_MESSAGES];
    int indices[MOST_MESSAGES] = {0};
    size_t manner = random_below(&own_random, 6);
    for (int left = count, done, flag; left > 0; left -= done) {
        for (int i = 0; i < count; i++)
            indices[i] = i;
        done = manner < 2 ? count : 1;
        flag = true;
        if (manner == 0)
            MPI_Waitall(count, requests, statuses);
        else if (manner == 1)
            MPI_Testall(count, requests, &flag, statuses);
        else if (manner == 2)
            MPI_Waitany(count, requests, indices, statuses);
        else if (manner == 3)
            MPI_Testany(count, requests, indices, &flag, statuses);
        else
            (manner == 4 ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, indices, statuses);
        done *= flag;
        for (int i = 0; i < done; i++) {
            CHECK(requests[indices[i]] == MPI_REQUEST_NULL);
            receives[indices[i]].status = statuses[i];
        }
    }
    for (int i = 0; i < count; i++)
        verify(&receives[i]);
}

static void plan_round(uint64_t *shared_random, int round, int size) {
    bool is_heavy = round % 20 == 7;
    message_count = is_heavy ? 4 : 1 + (int)random_below(shared_random, MOST_MESSAGES);
    most_blocks = 0;
    for (struct message *m = messages; m < messages + message_count; m++) {
        m->source = (int)random_below(shared_random, (size_t)size);
        m->dest = (int)random_below(shared_random, (size_t)size);
        m->tag = (int)random_below(shared_random, TAGS);
        m->blocks =
            (int)(is_heavy ? random_below(shared_random, 1 << 20) : random_size(shared_random, 15));
        m->seed = random_next(shared_random);
        m->is_received = false;
        most_blocks = m->blocks > most_blocks ? m->blocks : most_blocks;
    }
}

static void play_round(void) {
    struct receive receives[MOST_MESSAGES];
    MPI_Request posted[MOST_MESSAGES], sends[MOST_MESSAGES];
    unsigned char *outgoing[MOST_MESSAGES];
    enum { POSTS_FIRST, POSTS_LATE, ONE_BY_ONE } timing = random_below(&own_random, 3);
    int count = timing == POSTS_FIRST ? post_all(receives, posted) : 0, send_count = 0;
    for (const struct message *m = messages; m < messages + message_count; m++)
        if (m->source == rank) {
            outgoing[send_count] = start_send(m, &sends[send_count]);
            send_count++;
        }
    if (timing == POSTS_LATE)
        count = post_all(receives, posted);
    if (timing == ONE_BY_ONE)
        receive_one_by_one();
    complete_all(count, receives, posted);
    CHECK(!any_remaining());

    MPI_Waitall(send_count, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < send_count; i++) {
        if (sends[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&sends[i]);
        free(outgoing[i]);
    }
}

int main(void) {
    int size;
    MPI_Init(NULL, NULL);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Type_contiguous(BLOCK, MPI_BYTE, &plain);
    MPI_Type_create_resized(plain, 0, STRIDE, &gapped);
    MPI_Type_commit(&plain);
    MPI_Type_commit(&gapped);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t shared_random = (uint64_t)size;
    own_random = 100 + (uint64_t)rank;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, (int)random_below(&own_random, 9), &comm);
        MPI_Comm_rank(comm, &rank);
        plan_round(&shared_random, round, size);
        play_round();
        MPI_Comm_free(&comm);
    }
    MPI_Type_free(&plain);
    MPI_Type_free(&gapped);
    return MPI_Finalize();
}
