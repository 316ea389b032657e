/* Active messages of every form, size and number of arguments, and floods. Ranks: 1 3 */
#include "ranks.h"

enum { ARGUMENTS = GEX_AM_INDEX_BASE, ECHO, ECHOED, PING, PONG };
enum { ANY_PAYLOAD = GEX_FLAG_AM_MEDLONG, HALF = SEGMENT_SIZE / 2 };

static long requests, replies;
static bool is_in_handler;

static void on_arguments(gex_Token_t token, int a0, int a1, int a2, int a3, int a4, int a5, int a6,
                         int a7, int a8, int a9, int a10, int a11, int a12, int a13, int a14,
                         int a15) {
    int all[] = {a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15};
    for (int i = 0; i < 16; i++)
        CHECK_EQUAL(all[i], i - 3);
    gex_Token_Info_t info;
    CHECK_EQUAL(gex_Token_Info(token, &info, GEX_TI_ALL), GEX_TI_ALL);
    CHECK(info.gex_srcrank == previous && info.gex_ep == endpoint && info.gex_is_req);
    CHECK(!info.gex_is_long && strcmp(info.gex_entry->gex_name, "on_arguments") == 0);
    gex_AM_ReplyShort0(token, PONG, 0);
}

static void on_echo(gex_Token_t token, void *payload, size_t size, int seed, int is_drafted) {
    gex_Token_Info_t info;
    gex_Token_Info(token, &info, GEX_TI_IS_LONG);
    CHECK(pattern_holds(payload, size, (uint64_t)seed));
    CHECK(info.gex_is_long ? payload == mine + 1 : !size || (uintptr_t)payload % 16 == 0);

    if (info.gex_is_long) {
        gex_AM_ReplyLong1(token, ECHOED, payload, size, segment_of(world, previous) + HALF,
                          GEX_EVENT_NOW, 0, seed);
    } else if (is_drafted) {
        gex_AM_SrcDesc_t draft = gex_AM_PrepareReplyMedium(token, NULL, size, size, NULL, 0, 1);
        memcpy(gex_AM_SrcDescAddr(draft), payload, size);
        gex_AM_CommitReplyMedium(draft, ECHOED, size, seed);
    } else {
        gex_AM_ReplyMedium(token, ECHOED, payload, size, GEX_EVENT_NOW, 0, seed);
    }
}

static size_t echoed_size;

static void on_echoed(gex_Token_t token, void *payload, size_t size, int seed) {
    (void)token;
    CHECK(pattern_holds(payload, size, (uint64_t)seed));
    echoed_size = size;
    replies++;
}

static void on_ping(gex_Token_t token, int number) {
    CHECK(!is_in_handler);
    is_in_handler = true;
    CHECK_EQUAL(number, requests++);
    gex_AM_ReplyShort0(token, PONG, 0);
    is_in_handler = false;
}

static void on_pong(gex_Token_t token) {
    (void)token;
    CHECK(!is_in_handler);
    replies++;
}

static void await_replies(long count) {
    GASNET_BLOCKUNTIL(replies == count);
    replies = 0;
}

static void send_drafted(const char *source, size_t size, bool is_long, int seed) {
    gex_AM_SrcDesc_t draft =
        gex_AM_PrepareRequestMedium(world, next, NULL, 1, SIZE_MAX, NULL, 0, 0);
    CHECK_EQUAL(gex_AM_SrcDescSize(draft), gex_AM_LUBRequestMedium());
    CHECK_OK(gex_AM_CancelRequestMedium(draft, 0));
    if (is_long) {
        draft =
            gex_AM_PrepareRequestLong(world, next, source, size, size, NULL, GEX_EVENT_NOW, 0, 2);
        while (gex_AM_CommitRequestLong2_v2(draft, ECHO, size, theirs + 1, GEX_FLAG_IMMEDIATE, seed,
                                            1))
            ;
    } else {
        draft = gex_AM_PrepareRequestMedium(world, next, NULL, size, size, NULL, 0, 2);
        memcpy(gex_AM_SrcDescAddr(draft), source, size);
        gex_AM_CommitRequestMedium2(draft, ECHO, size, seed, 1);
    }
}

static void echo_payloads(void) {
    static char source[HALF];
    uint64_t state = me;
    for (int seed = 0; seed < 60; seed++) {
        bool is_long = seed % 2;
        size_t size = seed < 6 ? seed / 2 * gex_AM_LUBRequestMedium() / 2
                               : random_size(&state, is_long ? 18 : 14);
        pattern_fill(source, size, (uint64_t)seed);
        gex_Event_t local = GEX_EVENT_INVALID;
        if (seed % 3 == 0)
            send_drafted(source, size, is_long, seed);
        else if (is_long)
            gex_AM_RequestLong(world, next, ECHO, source, size, theirs + 1, &local, 0, seed, 0);
        else
            gex_AM_RequestMedium2(world, next, ECHO, source, size, &local, 0, seed, 0);
        gex_Event_Wait(local);
        memset(source, 0, size);
        await_replies(1);
        CHECK_EQUAL(echoed_size, size);
    }
}

/* Many under way at once, so that an end runs out of trays, and out of room with one in hand. */
static void flood_with_payloads(void) {
    enum { COUNT = 400 };
    static char source[gex_AM_LUBRequestMedium()];
    uint64_t state = me;
    for (int seed = 0; seed < COUNT; seed++) {
        size_t size = random_size(&state, 14), room = seed % 3 ? size : sizeof source;
        gex_AM_SrcDesc_t draft = gex_AM_PrepareRequestMedium(world, next, seed % 4 ? NULL : source,
                                                             room, room, GEX_EVENT_NOW, 0, 2);
        pattern_fill(gex_AM_SrcDescAddr(draft), size, (uint64_t)seed);
        if (gex_AM_CommitRequestMedium2_v2(draft, ECHO, size, GEX_FLAG_IMMEDIATE, seed, seed % 2))
            gex_AM_CommitRequestMedium2(draft, ECHO, size, seed, seed % 2);
    }
    await_replies(COUNT);
}

/* Far more than a link holds, in both directions at once. What is refused must not arrive. */
static void flood(void) {
    enum { COUNT = 20000 };
    for (int i = 0; i < COUNT; i++)
        if (i % 2 || gex_AM_RequestShort1(world, next, PING, GEX_FLAG_IMMEDIATE, i))
            CHECK_OK(gex_AM_RequestShort1(world, next, PING, 0, i));
    await_replies(COUNT);
    barrier();
    CHECK_EQUAL(requests, COUNT);
}

static void register_more(void) {
    gex_AM_Entry_t table[] = {HANDLER(0, on_pong, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0),
                              HANDLER(255, on_pong, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0)};
    CHECK_OK(gex_EP_RegisterHandlers(endpoint, table, 2));
    CHECK_EQUAL(table[0].gex_index, 254);
    gex_System_SetVerboseErrors(0);
    CHECK_EQUAL(gex_EP_RegisterHandlers(endpoint, table, 1), GASNET_ERR_BAD_ARG);
    gex_AM_RequestShort0(world, me, table[0].gex_index, 0);
    CHECK_EQUAL(replies, 1); /* with no poll between */
    replies = 0;
}

int main(void) {
    gex_AM_Entry_t handlers[] = {
        HANDLER(ARGUMENTS, on_arguments, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 16),
        HANDLER(ECHO, on_echo, ANY_PAYLOAD | GEX_FLAG_AM_REQUEST, 2),
        HANDLER(ECHOED, on_echoed, ANY_PAYLOAD | GEX_FLAG_AM_REPLY, 1),
        HANDLER(PING, on_ping, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 1),
        HANDLER(PONG, on_pong, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REPLY, 0),
    };
    join(handlers, COUNT_OF(handlers));
    barrier();
    register_more();
    gex_AM_RequestShort(world, next, ARGUMENTS, 0, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
                        12);
    await_replies(1);
    echo_payloads();
    flood();
    flood_with_payloads();
    gasnet_exit(0);
}
