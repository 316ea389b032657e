/* GASNet-EX's families, between two ranks. */
#include "../gasnet_job.h"
#include "sweep.h"

enum { WINDOW = 16, BLOCK = 40, PITCH = 56, MOST_BLOCKS = 10000, ROWS = 5 };
enum { TAKE_MEDIUM = GEX_AM_INDEX_BASE, TAKE_LONG, TAKE_NOTICE, ANSWER };

static char *out, *in; /* outside the segment */
static char *inbox, *outbox;
static gex_AD_t integers, reals;

static void take(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t mark) {
    (void)token;
    expect_fresh(payload, size, mark, "message");
    arrived++;
}

static void take_notice(gex_Token_t token, gex_AM_Arg_t size, gex_AM_Arg_t mark) {
    take(token, inbox, (size_t)size, mark);
}

static void echo(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t mark) {
    gex_AM_ReplyMedium1(token, TAKE_MEDIUM, payload, size, GEX_EVENT_NOW, 0, mark);
    arrived++;
}

typedef void sender(size_t size, int mark);

static void send_medium(size_t size, int mark) {
    freshen(out, size, mark);
    gex_AM_RequestMedium1(team, peer, TAKE_MEDIUM, out, size, GEX_EVENT_NOW, 0, mark);
}

static void send_long(size_t size, int mark) {
    freshen(out, size, mark);
    gex_AM_RequestLong1(team, peer, TAKE_LONG, out, size, outbox, GEX_EVENT_NOW, 0, mark);
}

static void put_and_notify(size_t size, int mark) {
    freshen(out, size, mark);
    gex_RMA_PutBlocking(team, peer, outbox, out, size, 0);
    gex_AM_RequestShort2(team, peer, TAKE_NOTICE, 0, size, mark);
}

static void send_negotiated(size_t size, int mark) {
    gex_AM_SrcDesc_t draft = gex_AM_PrepareRequestMedium(team, peer, NULL, size, size, NULL, 0, 1);
    freshen(gex_AM_SrcDescAddr(draft), size, mark);
    gex_AM_CommitRequestMedium1(draft, TAKE_MEDIUM, size, mark);
}

static sender *sending;

static void bounce(long n, size_t size) {
    for (long i = 0; i < 2 * n; i++) {
        if (i % 2 == rank)
            sending(size, (int)i);
        else
            await(1);
    }
}

static void sweep_bounce(const char *name, sender *send, size_t largest) {
    sending = send;
    sweep(name, bounce, 1, largest < LARGEST ? largest : LARGEST, 2);
}

static void request_reply(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        freshen(out, size, i);
        gex_AM_RequestMedium1(team, peer, ANSWER, out, size, GEX_EVENT_NOW, 0, i);
        await(1);
    }
    if (rank == 1)
        await(n);
}

static void stream(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n * WINDOW; i++)
        send_medium(size, (int)i);
    if (rank == 1)
        await(n * WINDOW);
}

static void put(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        freshen(out, size, i);
        gex_RMA_PutBlocking(team, peer, outbox, out, size, 0);
    }
}

static void get(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        gex_RMA_GetBlocking(team, in, peer, outbox, size, 0);
        expect_fresh(in, size, *in, "get");
    }
}

static void put_explicit(long n, size_t size) {
    gex_Event_t events[WINDOW];
    for (long i = 0; rank == 0 && i < n; i++) {
        freshen(out, size, i);
        for (size_t k = 0; k < WINDOW; k++)
            events[k] = gex_RMA_PutNB(team, peer, outbox + k * size, out, size, GEX_EVENT_DEFER, 0);
        gex_Event_WaitAll(events, WINDOW, 0);
    }
}

static void get_implicit(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        for (size_t k = 0; k < WINDOW; k++)
            gex_RMA_GetNBI(team, in + k * size, peer, outbox + k * size, size, 0);
        gex_NBI_Wait(GEX_EC_GET, 0);
    }
}

/* Blocks at uneven distances in the peer's segment, and packed ones here. */
static gex_Memvec_t far_blocks[MOST_BLOCKS];
static void *far_addresses[MOST_BLOCKS];

static void vector_put(long n, size_t size) {
    gex_Memvec_t packed = {out, size};
    for (long i = 0; rank == 0 && i < n; i++)
        gex_VIS_VectorPutBlocking(team, peer, size / BLOCK, far_blocks, 1, &packed, 0);
}

static void vector_put_composed(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        for (size_t k = 0; k < size / BLOCK; k++)
            gex_RMA_PutNBI(team, peer, far_blocks[k].gex_addr, out + k * BLOCK,
                           far_blocks[k].gex_len, GEX_EVENT_DEFER, 0);
        gex_NBI_Wait(GEX_EC_PUT, 0);
    }
}

static void indexed_get(long n, size_t size) {
    void *packed = in;
    for (long i = 0; rank == 0 && i < n; i++)
        gex_VIS_IndexedGetBlocking(team, 1, &packed, size, peer, size / BLOCK, far_addresses, BLOCK,
                                   0);
}

static void strided_put(long n, size_t size) {
    const ptrdiff_t wide[] = {PITCH}, packed[] = {BLOCK};
    const size_t counts[] = {size / BLOCK};
    for (long i = 0; rank == 0 && i < n; i++)
        gex_VIS_StridedPutBlocking(team, peer, outbox, wide, out, packed, BLOCK, counts, 1, 0);
}

static void box_get(long n, size_t size) {
    const ptrdiff_t wide[] = {PITCH, (ROWS + 1) * PITCH}, packed[] = {BLOCK, ROWS * BLOCK};
    const size_t counts[] = {ROWS, size / ROWS / BLOCK};
    for (long i = 0; rank == 0 && i < n; i++)
        gex_VIS_StridedGetBlocking(team, in, packed, peer, outbox, wide, BLOCK, counts, 2, 0);
}

static void compare_swap(long n, size_t size) {
    (void)size;
    uint64_t seen;
    for (long i = 0; rank == 0 && i < n; i++)
        gex_Event_Wait(gex_AD_OpNB_U64(integers, &seen, peer, theirs, GEX_OP_FCAS, i, i + 1, 0));
}

/* The fences stand for a program's other work. Without them, a compiler finds the word once for the
 * whole loop, and the row times a bare store and load. */
static void set_and_get(long n, size_t size) {
    (void)size;
    uint64_t seen;
    for (long i = 0; rank == 0 && i < n; i++) {
        gex_Event_Wait(gex_AD_OpNB_U64(integers, NULL, peer, theirs, GEX_OP_SET, i, 0, 0));
        atomic_signal_fence(memory_order_seq_cst);
        gex_Event_Wait(gex_AD_OpNB_U64(integers, &seen, peer, theirs, GEX_OP_GET, 0, 0, 0));
        expect(seen == (uint64_t)i, "set and get");
        atomic_signal_fence(memory_order_seq_cst);
    }
}

static void toggle(long n, size_t size) {
    (void)size;
    for (long i = 0; rank == 0 && i < n; i++)
        gex_AD_OpNBI_U64(integers, NULL, peer, theirs, GEX_OP_XOR, 1, 0, 0);
    gex_NBI_Wait(GEX_EC_RMW, 0);
}

static void add_real(long n, size_t size) {
    (void)size;
    for (long i = 0; rank == 0 && i < n; i++)
        gex_AD_OpNBI_DBL(reals, NULL, peer, theirs + 8, GEX_OP_ADD, 0.5, 0, 0);
    gex_NBI_Wait(GEX_EC_RMW, 0);
}

static void named_barrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        gasnet_barrier_notify((int)i, 0);
        expect(gasnet_barrier_wait((int)i, 0) == GASNET_OK, "barrier");
    }
}

static void broadcast(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        if (i % 2 == rank)
            freshen(out, size, i);
        gex_Event_Wait(gex_Coll_BroadcastNB(team, i % 2, in, out, size, 0));
        expect_fresh(in, size, i, "broadcast");
    }
}

static void reduce_to_all(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        freshen(out + 5, size, i);
        gex_Event_Wait(gex_Coll_ReduceToAllNB(team, in + 3, out + 5, GEX_DT_U32, 4, size / 4,
                                              GEX_OP_OR, NULL, NULL, 0));
        expect_fresh(in + 3, size, i, "reduce");
    }
}

static void or_words(const void *left, void *right, size_t count, const void *data) {
    (void)data;
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)right)[i] |= ((const uint32_t *)left)[i];
}

static void reduce_to_one(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        freshen(out + 5, size, i);
        gex_Event_Wait(gex_Coll_ReduceToOneNB(team, i % 2, in + 3, out + 5, GEX_DT_USER, 4,
                                              size / 4, GEX_OP_USER, or_words, NULL, 0));
        if (i % 2 == rank)
            expect_fresh(in + 3, size, i, "reduce");
    }
}

static void message_rows(void) {
    size_t medium = gex_AM_LUBRequestMedium();
    sweep_bounce("medium", send_medium, medium);
    sweep_bounce("negotiated", send_negotiated, medium);
    sweep_bounce("negotiated.composed", send_medium, medium);
    sweep_bounce("long", send_long, gex_AM_LUBRequestLong());
    sweep_bounce("long.composed", put_and_notify, LARGEST);
    sweep("reply", request_reply, 1, medium, 1);
    sweep("stream", stream, 1, medium, WINDOW);
}

static void transfer_rows(void) {
    for (size_t k = 0; k < MOST_BLOCKS; k++) {
        far_addresses[k] = outbox + k * PITCH + k * k % 7;
        far_blocks[k] = (gex_Memvec_t){far_addresses[k], BLOCK};
    }
    sweep("put", put, 1, LARGEST, 1);
    sweep("put_nb", put_explicit, 1, LARGEST / WINDOW, WINDOW);
    sweep("get_nbi", get_implicit, 1, LARGEST / WINDOW, WINDOW);
    sweep("vector", vector_put, BLOCK, MOST_BLOCKS * BLOCK, 1);
    sweep("vector.composed", vector_put_composed, BLOCK, MOST_BLOCKS * BLOCK, 1);
    sweep("indexed", indexed_get, BLOCK, MOST_BLOCKS * BLOCK, 1);
    sweep("strided", strided_put, BLOCK, LARGEST / 2, 1);
    sweep("box", box_get, ROWS * BLOCK, LARGEST / 2, 1);
    row("atomic.compare_swap", compare_swap, 8, 1);
    row("atomic.set_and_get", set_and_get, 8, 2);
    row("atomic.xor", toggle, 8, 1);
    row("atomic.add_real", add_real, 8, 1);
}

int main(int argc, char **argv) {
    gex_AM_Entry_t handlers[] = {
        {TAKE_MEDIUM, (gex_AM_Fn_t)take, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQREP, 1, NULL, NULL},
        {TAKE_LONG, (gex_AM_Fn_t)take, GEX_FLAG_AM_LONG | GEX_FLAG_AM_REQUEST, 1, NULL, NULL},
        {TAKE_NOTICE, (gex_AM_Fn_t)take_notice, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 2, NULL,
         NULL},
        {ANSWER, (gex_AM_Fn_t)echo, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQUEST, 1, NULL, NULL},
    };
    start_job(&argc, &argv, LARGEST + MIB, handlers, sizeof handlers / sizeof *handlers);
    expect(rank_count() == 2, "set-up");
    out = sweep_buffer(LARGEST) + 3;
    in = sweep_buffer(LARGEST) + 5;
    inbox = mine + LINE + 7;
    outbox = theirs + LINE + 7;
    gex_AD_Create(&integers, team, GEX_DT_U64, GEX_OP_FCAS | GEX_OP_SET | GEX_OP_GET | GEX_OP_XOR,
                  0);
    gex_AD_Create(&reals, team, GEX_DT_DBL, GEX_OP_ADD, 0);
    sweep("get", get, 1, LARGEST, 1);
    message_rows();
    transfer_rows();
    row("barrier", barrier, 0, 1);
    row("barrier.named", named_barrier, 0, 1);
    sweep("broadcast", broadcast, 1, LARGEST, 1);
    sweep("reduce_to_all", reduce_to_all, 4, LARGEST, 1);
    sweep("reduce_to_one", reduce_to_one, 4, LARGEST, 1);
    barrier(1, 0);
    gasnet_exit(0);
}
